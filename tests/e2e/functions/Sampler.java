import java.io.ByteArrayInputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import kaon.CallException;
import kaon.Context;
import kaon.Event;
import kaon.Fields;
import kaon.Response;
import kaon.Upload;

/** Does, for each last segment of the path, what event_style.py expects. */
public class Sampler {
    record Order(String item, int count) {}

    record Basket(List<Order> orders, Map<String, java.time.LocalDate> days, Note note) {}

    static class Note {
        long id;
        Thread.State state;
        double[] weights;
    }

    private final CountDownLatch meeting = new CountDownLatch(8);

    Object handler(Context context, Event event) throws Exception {
        String name = event.path().substring(event.path().lastIndexOf('/') + 1);
        return switch (name) {
            case "request" -> list(event.method(), event.path(), whole(event.query()),
                    event.params().get("id"), event.headers().all("X"), event.time());
            case "attributes" -> list(event.id(), event.source(), event.type(), event.subject(),
                    event.time(), event.topic(), event.key(), event.attempt());
            case "context" -> list(context.functionName(), context.namespace(), context.revision(),
                    context.runtime(), context.memoryLimit(), context.trigger(),
                    context.requestId());
            case "limits" -> list(
                    Runtime.getRuntime().availableProcessors(), Runtime.getRuntime().maxMemory());
            case "descriptors" ->
                    new ProcessBuilder("sh", "-c", "ls -l /proc/$$/fd").start().getInputStream();
            case "data" -> list(describe(event.data()));
            case "typed" -> event.data(Order.class);
            case "basket" -> event.data(Basket.class);
            case "echo" -> event.body();
            case "mirror" -> mirror(event);
            case "headers" -> withHeaders((Map<?, ?>) event.data());
            case "throw" -> throw new IllegalStateException("broken");
            case "allocate" -> new byte[1 << 30].length;
            case "interrupt" -> interrupt();
            case "meet" -> meet(context);
            case "relay" -> relay(context, event.query().get("to"));
            case "text" -> "é";
            case "bytes" -> new byte[] {-1};
            case "json" -> Map.of("a", list(1, "<b>"));
            case "false" -> false;
            case "nothing" -> null;
            case "created" -> new Response(List.of(), 201);
            case "unchanged" -> new Response("unsent", 304);
            case "not-json" -> Double.NaN;
            case "lines" -> List.of(new Order("a", 1), new Order("b", 2)).iterator();
            case "pieces" -> Stream.of("one", "", "two".getBytes());
            case "file" -> new ByteArrayInputStream("x".repeat(200_000).getBytes());
            case "early" -> Stream.generate(() -> fail(name));
            case "late" -> Stream.concat(Stream.of("one"), Stream.generate(() -> fail(name)));
            case "endless" ->
                    Stream.generate(Sampler::more).onClose(() -> System.out.println("cleaned up"));
            default -> list(event.data(), context.caller(), event.headers().get("traceparent"));
        };
    }

    private static List<Object> list(Object... items) {
        return Arrays.asList(items);
    }

    private static Map<String, List<String>> whole(Fields<String> fields) {
        Map<String, List<String>> whole = new LinkedHashMap<>();
        fields.keySet().forEach(name -> whole.put(name, fields.all(name)));
        return whole;
    }

    private static Object describe(Object data) {
        if (data instanceof Fields<?> form) {
            return form.get("f") instanceof Upload file
                    ? list(form.all("n"), file.filename(), file.contentType(), file.body())
                    : form.all("a");
        }
        return data;
    }

    private static Response withHeaders(Map<?, ?> headers) {
        Response response = new Response("body", 200);
        headers.forEach((name, values) ->
                ((List<?>) values).forEach(value -> response.header((String) name, value)));
        return response;
    }

    private static String interrupt() {
        Thread.currentThread().interrupt();
        return "interrupted";
    }

    private Object meet(Context context) throws InterruptedException {
        meeting.countDown();
        meeting.await();
        System.out.println("plain " + context.requestId() + "\nsecond " + context.requestId());
        return CompletableFuture.runAsync(
                () -> context.logger().info("logger " + context.requestId()));
    }

    private static Object relay(Context context, String to) {
        try {
            return context.call(to, new Order("tea", 2));
        } catch (CallException refusal) {
            return "refused " + refusal.status();
        }
    }

    private static String fail(String when) {
        throw new IllegalStateException("failed " + when);
    }

    private static String more() {
        LockSupport.parkNanos(10_000_000);
        return "more";
    }

    private static byte[] mirror(Event event) {
        byte[] facts = String.join("\0", event.path(), event.query().get("q"),
                event.headers().get("x"), "").getBytes(StandardCharsets.UTF_8);
        byte[] body = event.body();
        return ByteBuffer.allocate(facts.length + body.length).put(facts).put(body).array();
    }
}
