package kaon.serve;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.List;
import kaon.Context;
import kaon.Event;

/** The function's method. It takes the event, the context and the body, or any of them. */
public final class Handler {
    /** Where the build writes the names of the class and the method, one on each line. */
    public static final String CHOICE = ".kaon/handler";

    /** The message is all that the user needs to see. */
    static final class Unusable extends Exception {
        private static final long serialVersionUID = 1;

        Unusable(String message) {
            super(message);
        }
    }

    record Choice(Class<?> owner, Method method) {}

    private final Method method;
    private final Type[] parameters;
    private final Object instance;

    /** Runs the class's initializers, and its constructor unless the method is static. */
    Handler(Choice choice) throws ReflectiveOperationException, Unusable {
        method = choice.method();
        method.setAccessible(true);
        parameters = method.getGenericParameterTypes();
        Class.forName(choice.owner().getName());
        instance = Modifier.isStatic(method.getModifiers()) ? null : instantiate(choice.owner());
    }

    /** Runs none of the function's code. */
    static Choice chosenMethod() throws IOException, ClassNotFoundException, Unusable {
        String[] names;
        try (InputStream file = new FileInputStream(CHOICE)) {
            names = new String(file.readAllBytes(), UTF_8).split("\n");
        }
        Class<?> owner = Class.forName(names[0], false, Handler.class.getClassLoader());
        List<Method> methods = methodsNamed(owner, names[1]);
        if (methods.size() > 1) {
            methods.removeIf(method -> !takesEventOrContext(method));
        }
        if (methods.size() != 1) {
            throw new Unusable(names[0] + " has several methods named " + names[1]
                    + "; give the handler a name of its own");
        }
        return new Choice(owner, methods.get(0));
    }

    /** Those of the nearest class that has any, from owner up. */
    public static List<Method> methodsNamed(Class<?> owner, String name) {
        List<Method> found = new ArrayList<>();
        for (Class<?> type = owner; type != null && found.isEmpty(); type = type.getSuperclass()) {
            for (Method method : type.getDeclaredMethods()) {
                if (method.getName().equals(name) && !method.isBridge()
                        && !Modifier.isAbstract(method.getModifiers())) {
                    found.add(method);
                }
            }
        }
        return found;
    }

    public static boolean takesEventOrContext(Method method) {
        List<Class<?>> types = List.of(method.getParameterTypes());
        return types.contains(Event.class) || types.contains(Context.class);
    }

    private static Object instantiate(Class<?> owner)
            throws ReflectiveOperationException, Unusable {
        try {
            Constructor<?> constructor = owner.getDeclaredConstructor();
            constructor.setAccessible(true);
            return constructor.newInstance();
        } catch (NoSuchMethodException | InstantiationException error) {
            throw new Unusable(owner.getName()
                    + " needs a constructor that takes nothing, or a handler that is static");
        }
    }

    Object call(CallEvent event, Context context) throws ReflectiveOperationException {
        Object[] arguments = new Object[parameters.length];
        for (int i = 0; i < parameters.length; i++) {
            if (parameters[i] == Event.class) {
                arguments[i] = event;
            } else if (parameters[i] == Context.class) {
                arguments[i] = context;
            } else {
                arguments[i] = event.bodyAs(parameters[i]);
            }
        }
        return method.invoke(instance, arguments);
    }
}
