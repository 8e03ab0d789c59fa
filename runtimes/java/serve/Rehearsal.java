package kaon.serve;

import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import kaon.Event;
import kaon.Response;

/** Makes one call during the build, so that the JVM can archive the classes that calls need. */
final class Rehearsal {
    private static final String LOAD = """
            {"style": "event", "function": {"revision": 1, "memory": 1}}""";
    private static final String REQUEST = """
            POST /?name=%41 HTTP/1.1\r
            kaon-request-id: 1\r
            content-type: application/json\r
            content-length: 7\r
            \r
            [1,2.5]""";

    private Rehearsal() {}

    static Object answer(Event event) {
        Object body = Map.of(event.path(), List.of(event.query(), event.data()));
        return new Response(body, 200).header("name", "value");
    }

    static void run() throws Exception {
        Handler.chosenMethod();
        Class.forName(Control.class.getName());
        Order order = Order.of((Map<?, ?>) JsonReader.read(LOAD));
        Handler handler = new Handler(new Handler.Choice(
                Rehearsal.class, Rehearsal.class.getDeclaredMethod("answer", Event.class)));

        var address = UnixDomainSocketAddress.of(".kaon/rehearsal");
        try (var listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(address);
                SocketChannel caller = SocketChannel.open(address)) {
            new Wire(caller).write(REQUEST, Wire.NOTHING, "");
            caller.shutdownOutput();
            new Connection(new Wire(listener.accept()), handler, order).run();
        } finally {
            Files.deleteIfExists(address.getPath());
        }
    }
}
