package kaon.serve;

import java.io.IOException;
import java.nio.channels.ServerSocketChannel;
import java.util.Map;

/** A process's life: load the handler that the build found, then serve it. */
public final class Start {
    private Start() {}

    public static void main(String[] arguments) throws Exception {
        Logs.captureOutput();
        if (arguments.length > 0) {
            Rehearsal.run();
            return;
        }
        Control control = new Control();
        ServerSocketChannel listener = Descriptors.listener();
        control.send(Map.of("type", "ready"));
        Order order = Order.of(control.receive("load"));

        Handler handler = load(control, order);
        control.send(Map.of("type", "loaded"));
        new Thread(control::exitWhenClosed, "control").start();
        try {
            while (true) {
                new Thread(new Connection(new Wire(listener.accept()), handler, order)).start();
            }
        } catch (IOException | OutOfMemoryError error) {
            Failures.log(error);
            Runtime.getRuntime().halt(1);
        }
    }

    private static Handler load(Control control, Order order) throws IOException {
        try {
            if (!order.style().equals("event")) {
                throw new Handler.Unusable("the Java runtime has no style " + order.style());
            }
            return new Handler(Handler.chosenMethod());
        } catch (Throwable error) {
            control.send(Map.of("type", "failed", "message", Failures.describeLoad(error)));
            Runtime.getRuntime().halt(1);
            throw new AssertionError(error);
        }
    }
}
