package kaon.builder;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;
import kaon.builder.Builder.Failure;
import kaon.builder.Builder.Unit;
import kaon.serve.Handler;

/** Finds the handler among the function's classes, without running any of their code. */
final class Handlers {
    private static final String USUAL_METHOD = "handler";
    private static final int MOST_LISTED = 10;

    record Found(Unit unit, String owner, String method, boolean isTyped) {
        @Override
        public String toString() {
            return owner + "." + method;
        }
    }

    private record OwnClass(Unit unit, ClassLoader loader, String name, String bytes) {
        /** The wish may leave out the package, or be the path of the source file. */
        boolean isNamed(String wish) {
            String own = "." + name.replace('$', '.');
            String wished = "." + wish.replace('$', '.').replace('/', '.');
            return own.endsWith(wished) || wish.contains("/") && wished.endsWith(own);
        }

        /** Spares loading the thousands of classes that a jar may have. */
        boolean mentions(String method) {
            return bytes.contains(new String(method.getBytes(UTF_8), ISO_8859_1));
        }

        Class<?> load() throws ClassNotFoundException {
            return Class.forName(name, false, loader);
        }
    }

    private final List<OwnClass> classes = new ArrayList<>();
    private String obstacle = "";

    private Handlers() {}

    /** The wish is CLASS.METHOD, CLASS, METHOD or empty. */
    static Found find(List<Unit> units, String wish) throws IOException, Failure {
        Handlers handlers = new Handlers();
        for (Unit unit : units) {
            handlers.addClassesOf(unit);
        }
        String name = wish.isEmpty() ? USUAL_METHOD : wish.replace("::", ".");
        List<Found> found = handlers.search(name);
        found = prefer(found, candidate -> candidate.toString().equals(name));
        found = prefer(found, Found::isTyped);
        found = prefer(found, candidate -> ("." + candidate.owner()).endsWith(".Main"));
        if (found.isEmpty()) {
            throw handlers.describeMissing(name);
        }
        if (found.size() > 1) {
            throw new Failure(
                    "there are several handlers; choose one with --handler:" + list(found));
        }
        return found.get(0);
    }

    private void addClassesOf(Unit unit) throws IOException, Failure {
        List<URL> classPath = new ArrayList<>(List.of(unit.jar().toUri().toURL()));
        for (Path library : unit.libraries()) {
            classPath.add(library.toUri().toURL());
        }
        ClassLoader loader = new URLClassLoader(classPath.toArray(URL[]::new));
        try (ZipFile jar = new ZipFile(unit.jar().toFile())) {
            for (ZipEntry entry : jar.stream().filter(Handlers::isOwnClass).toList()) {
                String name = entry.getName().replaceFirst("\\.class$", "").replace('/', '.');
                String bytes = new String(jar.getInputStream(entry).readAllBytes(), ISO_8859_1);
                classes.add(new OwnClass(unit, loader, name, bytes));
            }
        } catch (ZipException error) {
            throw new Failure(
                    Folders.inSource(unit.jar()) + " is not a jar: " + error.getMessage());
        }
    }

    private static boolean isOwnClass(ZipEntry entry) {
        String name = entry.getName();
        return name.endsWith(".class") && !name.contains("-") && !name.startsWith("kaon/");
    }

    private List<Found> search(String wish) {
        int dot = wish.lastIndexOf('.');
        String method = wish.substring(dot + 1);
        List<Found> found = dot < 0
                ? having(own -> own.mentions(method), method)
                : having(own -> own.isNamed(wish.substring(0, dot)), method);
        for (String usual : List.of(USUAL_METHOD, "apply")) {
            found = found.isEmpty() ? having(own -> own.isNamed(wish), usual) : found;
        }
        return found;
    }

    private List<Found> having(Predicate<OwnClass> wanted, String method) {
        List<Found> found = new ArrayList<>();
        for (OwnClass own : classes.stream().filter(wanted).toList()) {
            try {
                List<Method> methods = Handler.methodsNamed(own.load(), method);
                if (!methods.isEmpty()) {
                    boolean isTyped = methods.stream().anyMatch(Handler::takesEventOrContext);
                    found.add(new Found(own.unit(), own.name(), method, isTyped));
                }
            } catch (ClassNotFoundException | LinkageError error) {
                obstacle = own.name() + " cannot be loaded: " + error;
            }
        }
        return found;
    }

    private static List<Found> prefer(List<Found> found, Predicate<Found> better) {
        return found.stream().anyMatch(better) ? found.stream().filter(better).toList() : found;
    }

    private Failure describeMissing(String wish) {
        String message = "found no method " + wish + "; ";
        if (!obstacle.isEmpty()) {
            return new Failure(message + obstacle);
        }
        List<String> methods = classes.stream()
                .limit(MOST_LISTED)
                .flatMap(own -> methodsOf(own).stream())
                .toList();
        return new Failure(message + "name the handler with --handler CLASS.METHOD."
                + (methods.isEmpty() ? "" : " The code has:" + list(methods)));
    }

    private static List<String> methodsOf(OwnClass own) {
        try {
            return List.of(own.load().getDeclaredMethods()).stream()
                    .filter(method -> !method.isSynthetic())
                    .filter(method -> !Modifier.isPrivate(method.getModifiers()))
                    .map(method -> own.name() + "." + method.getName())
                    .sorted()
                    .toList();
        } catch (ClassNotFoundException | LinkageError error) {
            return List.of();
        }
    }

    private static String list(List<?> items) {
        String listed = items.stream()
                .limit(MOST_LISTED)
                .map(item -> "\n  " + item)
                .collect(Collectors.joining());
        return items.size() > MOST_LISTED ? listed + "\n  ..." : listed;
    }
}
