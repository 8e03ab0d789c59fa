package kaon.serve;

import java.io.IOException;
import java.util.concurrent.Future;
import kaon.BadRequestException;
import kaon.Response;

/** A socket from the router, and the thread that takes its calls one at a time. */
record Connection(Wire wire, Handler handler, Order order) implements Runnable {
    @Override
    public void run() {
        try (wire) {
            while (true) {
                answer(wire.readHead());
            }
        } catch (IOException | Replies.Hangup ended) {
            // The caller has gone, or a stream has failed and said why.
        }
    }

    private void answer(Head head) throws IOException {
        Logs.REQUEST_ID.set(head.header("kaon-request-id"));
        Replies replies = new Replies(wire, !head.firstLine().startsWith("HEAD "));
        CallEvent event;
        try {
            event = new CallEvent(head, wire.readBody(head), order);
        } catch (OutOfMemoryError error) {
            replies.sendFailure(error);
            throw new Replies.Hangup();
        }

        try {
            Object result = handler.call(event, new CallContext(head, order));
            replies.send(result instanceof Future<?> future ? future.get() : result);
        } catch (Replies.Hangup hangup) {
            throw hangup;
        } catch (Throwable thrown) {
            Throwable error = Failures.unwrap(thrown);
            if (error instanceof BadRequestException) {
                replies.sendWhole(new Response(error.getMessage() + "\n", 400));
            } else {
                replies.sendFailure(error);
            }
        }
    }
}
