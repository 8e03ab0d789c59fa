package kaon.serve;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.reflect.InvocationTargetException;
import java.util.List;
import java.util.concurrent.ExecutionException;

/** Tells the user what went wrong, in terms of their own code. */
final class Failures {
    private static final int LONGEST_LOAD_MESSAGE = 2600; // characters, of up to three bytes
    private static final int LONGEST_TRACE = 20000;
    private static final List<String> MACHINERY = List.of(
            "at kaon.serve.", "jdk.internal.reflect.", "/java.lang.reflect.", "/java.lang.Class.",
            "/jdk.internal.misc.Unsafe.", "/java.lang.Thread.run(");

    private Failures() {}

    /** Takes off what reflection and futures wrap an error in. */
    static Throwable unwrap(Throwable error) {
        boolean wrapped = error instanceof InvocationTargetException
                || error instanceof ExecutionException
                || error instanceof ExceptionInInitializerError;
        return wrapped && error.getCause() != null ? unwrap(error.getCause()) : error;
    }

    /** Returns the trace that it logged. */
    static String log(Throwable error) {
        String trace = trace(error);
        Logs.write(Logs.REQUEST_ID.get(), trace);
        return trace;
    }

    static String describeLoad(Throwable error) {
        String text = error instanceof Handler.Unusable ? error.getMessage() : trace(unwrap(error));
        return shorten(text.strip(), LONGEST_LOAD_MESSAGE);
    }

    static String trace(Throwable error) {
        StringWriter whole = new StringWriter();
        error.printStackTrace(new PrintWriter(whole));
        StringBuilder trace = new StringBuilder();
        for (String line : whole.toString().split("\n")) {
            if (!line.startsWith("\t") || MACHINERY.stream().noneMatch(line::contains)) {
                trace.append(line).append('\n');
            }
        }
        return shorten(trace.toString(), LONGEST_TRACE);
    }

    /** Keeps both ends: the place of an error is at one, and its cause at the other. */
    private static String shorten(String text, int limit) {
        if (text.length() <= limit) {
            return text;
        }
        return text.substring(0, limit / 2) + "\n...\n" + text.substring(text.length() - limit / 2);
    }
}
