package kaon.serve;

import java.time.Instant;
import java.util.logging.Logger;
import kaon.Context;

final class CallContext implements Context {
    private final Head head;
    private final Order order;
    private Logger logger;

    CallContext(Head head, Order order) {
        this.head = head;
        this.order = order;
    }

    @Override
    public String functionName() {
        return order.name();
    }

    @Override
    public String namespace() {
        return order.namespace();
    }

    @Override
    public int revision() {
        return order.revision();
    }

    @Override
    public String runtime() {
        return order.runtime();
    }

    @Override
    public long memoryLimit() {
        return order.memory();
    }

    @Override
    public String trigger() {
        return head.attribute("kaon-trigger", null);
    }

    @Override
    public String caller() {
        return head.attribute("kaon-caller", null);
    }

    @Override
    public String requestId() {
        return head.header("kaon-request-id");
    }

    @Override
    public Instant deadline() {
        return Instant.ofEpochMilli(Long.parseLong(head.header("kaon-deadline")));
    }

    @Override
    public synchronized Logger logger() {
        if (logger == null) {
            logger = Logs.CallHandler.newLogger(requestId());
        }
        return logger;
    }

    @Override
    public Object call(String name, Object data) {
        return call(name, data, Object.class);
    }

    @Override
    @SuppressWarnings("unchecked") // Class.cast refuses int.class
    public <T> T call(String name, Object data, Class<T> type) {
        return (T) Invocation.call(order, head, name, Payload.of(data)).as(type);
    }

    @Override
    public String toString() {
        return "Context " + requestId() + ": " + functionName() + "@" + revision();
    }
}
