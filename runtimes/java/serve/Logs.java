package kaon.serve;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;

/** Standard output and error, unbuffered, with each line tagged by the call that wrote it. */
final class Logs {
    /** Not inherited: a pool's threads outlive the call that starts them. */
    static final ThreadLocal<String> REQUEST_ID = new ThreadLocal<>();

    private static final Tagging ERRORS = new Tagging(FileDescriptor.err);

    private Logs() {}

    static void captureOutput() {
        System.setOut(new PrintStream(new Tagging(FileDescriptor.out), true, UTF_8));
        System.setErr(new PrintStream(ERRORS, true, UTF_8));
    }

    static void write(String requestId, String text) {
        byte[] bytes = text.getBytes(UTF_8);
        try {
            ERRORS.write(requestId, bytes, 0, bytes.length);
        } catch (IOException lost) {
            // There is nowhere else to say so.
        }
    }

    private static final class Tagging extends OutputStream {
        private final OutputStream pipe;

        Tagging(FileDescriptor descriptor) {
            pipe = new FileOutputStream(descriptor);
        }

        @Override
        public void write(int b) throws IOException {
            write(new byte[] {(byte) b}, 0, 1);
        }

        @Override
        public void write(byte[] text, int from, int length) throws IOException {
            write(REQUEST_ID.get(), text, from, length);
        }

        synchronized void write(String requestId, byte[] text, int from, int length)
                throws IOException {
            byte[] tag = (requestId == null ? "" : "\u001e" + requestId + "\u001f").getBytes(UTF_8);
            ByteArrayOutputStream tagged = new ByteArrayOutputStream(tag.length + length);
            int lineStart = from;
            for (int i = from; i < from + length; i++) {
                if (text[i] == '\n' || i == from + length - 1) {
                    tagged.write(tag);
                    tagged.write(text, lineStart, i + 1 - lineStart);
                    lineStart = i + 1;
                }
            }
            tagged.writeTo(pipe);
        }
    }

    /** A class apart, so that java.util.logging is loaded only if a function asks for it. */
    static final class CallHandler extends java.util.logging.Handler {
        private final String requestId;

        private CallHandler(String requestId) {
            this.requestId = requestId;
            setFormatter(new SimpleFormatter());
        }

        static Logger newLogger(String requestId) {
            Logger logger = Logger.getAnonymousLogger();
            logger.setUseParentHandlers(false);
            logger.setLevel(Level.INFO);
            logger.addHandler(new CallHandler(requestId));
            return logger;
        }

        @Override
        public void publish(LogRecord entry) {
            String line = entry.getLevel() + " " + getFormatter().formatMessage(entry) + "\n";
            Throwable error = entry.getThrown();
            write(requestId, error == null ? line : line + Failures.trace(error));
        }

        @Override
        public void flush() {}

        @Override
        public void close() {}
    }
}
