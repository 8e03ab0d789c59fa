package kaon.serve;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.net.URI;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.TemporalAccessor;
import java.time.temporal.TemporalAmount;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Date;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/** Writes the JDK's common types as one would expect, and the function's own by their fields. */
final class JsonWriter {
    private final StringBuilder out = new StringBuilder();

    private JsonWriter() {}

    static String write(Object value) {
        JsonWriter writer = new JsonWriter();
        writer.value(value, 0);
        return writer.out.toString();
    }

    private void value(Object value, int depth) {
        if (depth > JsonReader.DEEPEST) {
            throw new IllegalArgumentException("a value that holds itself cannot be sent as JSON");
        }
        if (value == null || value instanceof Boolean) {
            out.append(value);
        } else if (value instanceof CharSequence) {
            string(value.toString());
        } else if (value instanceof Number number) {
            number(number);
        } else if (value instanceof Map<?, ?> members) {
            object(members, depth);
        } else if (value instanceof Iterable<?> items && !(value instanceof Path)) {
            array(items, depth);
        } else {
            value(simplify(value), depth + 1);
        }
    }

    private void number(Number number) {
        boolean floating = number instanceof Double || number instanceof Float;
        if (floating && !Double.isFinite(number.doubleValue())) {
            throw new IllegalArgumentException(number + " cannot be sent as JSON");
        }
        out.append(number);
    }

    private void object(Map<?, ?> members, int depth) {
        String separator = "";
        out.append('{');
        for (Map.Entry<?, ?> member : members.entrySet()) {
            out.append(separator);
            string(String.valueOf(member.getKey()));
            out.append(':');
            value(member.getValue(), depth + 1);
            separator = ",";
        }
        out.append('}');
    }

    private void array(Iterable<?> items, int depth) {
        String separator = "";
        out.append('[');
        for (Object item : items) {
            out.append(separator);
            value(item, depth + 1);
            separator = ",";
        }
        out.append(']');
    }

    private void string(String text) {
        out.append('"');
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            int simple = "\"\\\n\r\t".indexOf(c);
            if (simple >= 0) {
                out.append('\\').append("\"\\nrt".charAt(simple));
            } else if (c < ' ' || Character.isSurrogate(c)) { // a lone one has no UTF-8
                out.append("\\u").append(HexFormat.of().toHexDigits(c));
            } else {
                out.append(c);
            }
        }
        out.append('"');
    }

    /** What to write for a value that JSON has no form for. */
    private static Object simplify(Object value) {
        if (value instanceof Optional<?> optional) {
            return optional.orElse(null);
        }
        if (value instanceof Enum<?> constant) {
            return constant.name();
        }
        if (value instanceof Date date) {
            return Instant.ofEpochMilli(date.getTime());
        }
        if (value instanceof byte[] bytes) {
            return Base64.getEncoder().encodeToString(bytes);
        }
        if (value instanceof Character || value instanceof TemporalAccessor || value instanceof UUID
                || value instanceof TemporalAmount || value instanceof URI
                || value instanceof Path) {
            return value.toString();
        }
        return value.getClass().isArray() ? itemsOf(value) : fieldsOf(value);
    }

    private static List<Object> itemsOf(Object array) {
        List<Object> items = new ArrayList<>();
        for (int i = 0; i < Array.getLength(array); i++) {
            items.add(Array.get(array, i));
        }
        return items;
    }

    private static Map<String, Object> fieldsOf(Object value) {
        Class<?> type = value.getClass();
        if (!JsonBinder.isOwn(type)) {
            throw new IllegalArgumentException("a " + type.getName() + " cannot be sent as JSON");
        }
        Map<String, Object> members = new LinkedHashMap<>();
        try {
            for (Field field : JsonBinder.FIELDS.get(type)) {
                members.put(field.getName(), field.get(value));
            }
        } catch (IllegalAccessException error) {
            throw new IllegalStateException(error);
        }
        return members;
    }
}
