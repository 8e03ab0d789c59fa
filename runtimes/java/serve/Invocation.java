package kaon.serve;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.StandardProtocolFamily;
import java.net.URLEncoder;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import kaon.CallException;

/** A call to another function. Each has a new connection, since none may be sent twice. */
final class Invocation {
    private static final List<String> PASSED_ON =
            List.of("kaon-deadline", "kaon-depth", "traceparent", "tracestate");
    private static final long GRACE_MS = 1000; // so that the router's word on a timeout comes first
    private static final ScheduledThreadPoolExecutor DEADLINES = new ScheduledThreadPoolExecutor(1);

    static {
        DEADLINES.setRemoveOnCancelPolicy(true);
    }

    private Invocation() {}

    static Payload call(Order order, Head current, String name, Payload data) {
        long left = Long.parseLong(current.header("kaon-deadline")) - System.currentTimeMillis();
        try (SocketChannel socket = SocketChannel.open(StandardProtocolFamily.UNIX)) {
            Future<?> deadline = closeAfter(socket, left + GRACE_MS);
            try {
                socket.connect(UnixDomainSocketAddress.of(order.callSocket()));
                return exchange(new Wire(socket), name, head(order, current, name, data), data);
            } finally {
                deadline.cancel(false);
            }
        } catch (IOException error) {
            throw new UncheckedIOException("the call to " + name + " was cut short", error);
        }
    }

    private static Future<?> closeAfter(SocketChannel socket, long milliseconds) {
        return DEADLINES.schedule(() -> {
            socket.close();
            return null;
        }, milliseconds, TimeUnit.MILLISECONDS);
    }

    private static String head(Order order, Head current, String name, Payload data) {
        StringBuilder head = new StringBuilder()
                .append("POST /v1/namespaces/" + order.namespace() + "/functions/")
                .append(URLEncoder.encode(name, UTF_8).replace("%40", "@"))
                .append("/invoke HTTP/1.1\r\nhost: kaon\r\n")
                .append("authorization: Bearer " + order.callToken() + "\r\n")
                .append("content-length: " + data.body().length + "\r\n")
                .append(Replies.typeLine(data.type()));
        for (String header : PASSED_ON) {
            for (String value : current.headers().all(header)) {
                head.append(header + ": " + value + "\r\n");
            }
        }
        return head.append("\r\n").toString();
    }

    private static Payload exchange(Wire wire, String name, String head, Payload data)
            throws IOException {
        try {
            wire.write(head, data.body(), "");
        } catch (IOException refusedEarly) {
            // A reply that says why may be waiting. If there is none, reading fails too.
        }
        Head reply = wire.readHead();
        int status = Integer.parseInt(reply.word(1));
        byte[] body = status == 204 || status == 304 ? Wire.NOTHING : wire.readBody(reply);
        if (status >= 400) {
            throw new CallException(name, status, reply.header("kaon-error"), body);
        }
        return Payload.received(reply, body);
    }
}
