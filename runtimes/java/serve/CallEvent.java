package kaon.serve;

import java.lang.reflect.Type;
import java.time.Instant;
import java.time.format.DateTimeFormatterBuilder;
import kaon.BadRequestException;
import kaon.Event;
import kaon.Fields;

/** Each attribute is worked out when it is read. */
final class CallEvent implements Event {
    private final Head head;
    private final Payload payload;
    private final Order order;
    private final long arrival = System.currentTimeMillis();
    private Fields<String> query;
    private Object data;

    CallEvent(Head head, byte[] body, Order order) {
        this.head = head;
        this.payload = Payload.received(head, body);
        this.order = order;
    }

    Object bodyAs(Type type) {
        try {
            return payload.as(type);
        } catch (Media.Malformed fault) {
            throw new BadRequestException(fault.getMessage());
        }
    }

    @Override
    public byte[] body() {
        return payload.body();
    }

    @Override
    public String text() {
        return data(String.class);
    }

    @Override
    public synchronized Object data() {
        if (data == null) {
            data = bodyAs(Object.class);
        }
        return data;
    }

    @Override
    @SuppressWarnings("unchecked") // Class.cast refuses int.class
    public <T> T data(Class<T> type) {
        return (T) bodyAs(type);
    }

    @Override
    public String method() {
        return head.word(0);
    }

    @Override
    public String path() {
        return head.word(1).split("\\?", 2)[0];
    }

    @Override
    public synchronized Fields<String> query() {
        if (query == null) {
            String[] target = head.word(1).split("\\?", 2);
            query = Media.parseQuery(target.length > 1 ? target[1] : "");
        }
        return query;
    }

    @Override
    public Fields<String> params() {
        return Media.parseQuery(head.headers().getOrDefault("kaon-params", ""));
    }

    @Override
    public Fields<String> headers() {
        return head.headers();
    }

    @Override
    public String id() {
        return head.attribute("ce-id", head.header("kaon-request-id"));
    }

    @Override
    public String source() {
        String origin = head.attribute("kaon-trigger", order.name());
        return head.attribute("ce-source", "/kaon/" + order.namespace() + "/" + origin);
    }

    @Override
    public String type() {
        return head.attribute("ce-type", "kaon.http");
    }

    @Override
    public String time() {
        var inMilliseconds = new DateTimeFormatterBuilder().appendInstant(3).toFormatter();
        return head.attribute("ce-time", inMilliseconds.format(Instant.ofEpochMilli(arrival)));
    }

    @Override
    public String subject() {
        return head.attribute("ce-subject", null);
    }

    @Override
    public String topic() {
        return head.attribute("kaon-topic", null);
    }

    @Override
    public String key() {
        return head.attribute("kaon-key", null);
    }

    @Override
    public int attempt() {
        return Integer.parseInt(head.attribute("kaon-attempt", "1"));
    }

    @Override
    public String toString() {
        return "Event " + id() + ": " + method() + " " + path() + ", " + body().length + " bytes";
    }
}
