package kaon.serve;

import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.net.URI;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import kaon.serve.Media.Malformed;

/** Makes typed values of what JsonReader gives. Unknown names are passed over. */
final class JsonBinder {
    /** The fields that stand for a class in JSON, its ancestors' first. */
    static final ClassValue<List<Field>> FIELDS = new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
            List<Field> fields = new ArrayList<>();
            if (isOwn(type)) {
                fields.addAll(get(type.getSuperclass()));
                for (Field field : type.getDeclaredFields()) {
                    int unwanted = Modifier.STATIC | Modifier.TRANSIENT;
                    if ((field.getModifiers() & unwanted) == 0 && !field.isSynthetic()) {
                        field.setAccessible(true);
                        fields.add(field);
                    }
                }
            }
            return fields;
        }
    };

    private JsonBinder() {}

    /** Whether a class is the function's or its libraries', and neither the JDK's nor a lambda. */
    static boolean isOwn(Class<?> type) {
        return !type.getModule().isNamed() && !type.isHidden() && !type.isInterface();
    }

    /** Place names the value in errors. */
    static Object bind(Object value, Type type, String place) {
        Type raw = type instanceof ParameterizedType generic ? generic.getRawType() : type;
        if (!(raw instanceof Class<?> wanted) || wanted == Object.class) {
            return value;
        }
        if (wanted == Optional.class) {
            return Optional.ofNullable(bind(value, argument(type, 0), place));
        }
        if (value == null) {
            return wanted.isPrimitive() ? Array.get(Array.newInstance(wanted, 1), 0) : null;
        }

        Object bound;
        if (value instanceof Map<?, ?> members) {
            bound = fromObject(members, wanted, type, place);
        } else if (value instanceof List<?> items) {
            bound = fromArray(items, wanted, type, place);
        } else {
            bound = fromScalar(value, MethodType.methodType(wanted).wrap().returnType());
        }
        if (bound == null) {
            throw new Malformed(place + " is not a valid " + wanted.getSimpleName());
        }
        return bound;
    }

    private static Type argument(Type type, int index) {
        return type instanceof ParameterizedType generic
                ? generic.getActualTypeArguments()[index]
                : Object.class;
    }

    // Each of the from... methods gives null if the value does not fit.

    private static Object fromScalar(Object value, Class<?> wanted) {
        try {
            if (wanted.isInstance(value)) {
                return value;
            }
            if (value instanceof Number number) {
                return fromNumber(new BigDecimal(number.toString()), wanted);
            }
            return value instanceof String text ? fromString(text, wanted) : null;
        } catch (ArithmeticException | IllegalArgumentException | DateTimeException misfit) {
            return null;
        }
    }

    private static Object fromNumber(BigDecimal number, Class<?> wanted) {
        return switch (wanted.getName()) {
            case "java.lang.Byte" -> number.byteValueExact();
            case "java.lang.Short" -> number.shortValueExact();
            case "java.lang.Integer" -> number.intValueExact();
            case "java.lang.Long" -> number.longValueExact();
            case "java.lang.Float" -> number.floatValue();
            case "java.lang.Double" -> number.doubleValue();
            case "java.math.BigInteger" -> number.toBigIntegerExact();
            case "java.math.BigDecimal" -> number;
            default -> null;
        };
    }

    private static Object fromString(String text, Class<?> wanted) {
        if (wanted.isEnum()) {
            for (Object constant : wanted.getEnumConstants()) {
                if (((Enum<?>) constant).name().equals(text)) {
                    return constant;
                }
            }
        }
        return switch (wanted.getTypeName()) {
            case "byte[]" -> Base64.getDecoder().decode(text);
            case "java.lang.Character" -> text.length() == 1 ? text.charAt(0) : null;
            case "java.net.URI" -> URI.create(text);
            case "java.time.Duration" -> Duration.parse(text);
            case "java.time.Instant" -> Instant.parse(text);
            case "java.time.LocalDate" -> LocalDate.parse(text);
            case "java.time.LocalDateTime" -> LocalDateTime.parse(text);
            case "java.time.OffsetDateTime" -> OffsetDateTime.parse(text);
            case "java.util.UUID" -> UUID.fromString(text);
            default -> null;
        };
    }

    private static Object fromArray(List<?> items, Class<?> wanted, Type type, String place) {
        if (wanted.isArray()) {
            Class<?> itemType = wanted.getComponentType();
            Object array = Array.newInstance(itemType, items.size());
            for (int i = 0; i < items.size(); i++) {
                Array.set(array, i, bind(items.get(i), itemType, place + "[" + i + "]"));
            }
            return array;
        }
        Collection<Object> bound =
                Set.class.isAssignableFrom(wanted) ? new LinkedHashSet<>() : new ArrayList<>();
        if (!wanted.isInstance(bound)) {
            return null;
        }
        for (int i = 0; i < items.size(); i++) {
            bound.add(bind(items.get(i), argument(type, 0), place + "[" + i + "]"));
        }
        return bound;
    }

    private static Object fromObject(Map<?, ?> members, Class<?> wanted, Type type, String place) {
        if (wanted.isAssignableFrom(LinkedHashMap.class)) {
            Map<Object, Object> bound = new LinkedHashMap<>();
            members.forEach((name, value) ->
                    bound.put(name, bind(value, argument(type, 1), place + "." + name)));
            return bound;
        }
        if (!isOwn(wanted) || wanted.isEnum() || wanted.isArray()) {
            return null;
        }
        try {
            return wanted.isRecord()
                    ? newRecord(members, wanted, place)
                    : newObject(members, wanted, place);
        } catch (InvocationTargetException error) {
            if (error.getCause() instanceof IllegalArgumentException refusal) {
                throw new Malformed(place + ": " + refusal.getMessage());
            }
            throw new IllegalStateException(error.getCause());
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException("to be read from JSON, " + wanted.getName()
                    + " must be a record, or have a constructor that takes nothing");
        }
    }

    private static Object newRecord(Map<?, ?> members, Class<?> wanted, String place)
            throws ReflectiveOperationException {
        RecordComponent[] components = wanted.getRecordComponents();
        Class<?>[] types = new Class<?>[components.length];
        Object[] values = new Object[components.length];
        for (int i = 0; i < components.length; i++) {
            String name = components[i].getName();
            types[i] = components[i].getType();
            values[i] = bind(members.get(name), components[i].getGenericType(), place + "." + name);
        }
        Constructor<?> constructor = wanted.getDeclaredConstructor(types);
        constructor.setAccessible(true);
        return constructor.newInstance(values);
    }

    private static Object newObject(Map<?, ?> members, Class<?> wanted, String place)
            throws ReflectiveOperationException {
        Constructor<?> constructor = wanted.getDeclaredConstructor();
        constructor.setAccessible(true);
        Object object = constructor.newInstance();
        for (Field field : FIELDS.get(wanted)) {
            String name = field.getName();
            if (members.containsKey(name)) {
                Type type = field.getGenericType();
                field.set(object, bind(members.get(name), type, place + "." + name));
            }
        }
        return object;
    }
}
