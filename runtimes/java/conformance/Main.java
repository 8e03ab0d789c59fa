import java.util.stream.Stream;
import kaon.Context;
import kaon.Event;
import kaon.Response;

/** The function that `kaon runtime test java` calls. */
public class Main {
    public static Object handler(Event event, Context context) {
        return switch (event.path()) {
            case "/describe" -> describe(event, context);
            case "/status" -> new Response("teapot", 418)
                    .header("x-probe", "yes")
                    .header("set-cookie", "a=1")
                    .header("set-cookie", "b=2");
            case "/empty" -> null;
            case "/log" -> {
                System.out.println("probe log");
                yield "logged";
            }
            case "/fail" -> throw new IllegalStateException("probe failure");
            case "/exit" -> {
                System.exit(3);
                yield null;
            }
            case "/sleep" -> after(Long.parseLong(event.query().get("ms")), "awake");
            case "/stream" -> Stream.of(1, 2).map(n -> after((n - 1) * 300L, n + "\n"));
            case "/call" -> context.call(event.query().get("name"), "ping");
            default -> event.body();
        };
    }

    private static String describe(Event event, Context context) {
        return String.join("\n",
                "method=" + event.method(),
                "path=" + event.path(),
                "query=" + event.query().getOrDefault("q", ""),
                "header=" + event.headers().getOrDefault("x-probe", ""),
                "env=" + System.getenv().getOrDefault("PROBE", ""),
                "request=" + context.requestId(),
                "function=" + context.functionName(),
                "deadline=" + context.deadline().toEpochMilli(),
                "type=" + event.type(),
                "attempt=" + event.attempt(),
                "caller=" + (context.caller() == null ? "" : context.caller()),
                "");
    }

    private static String after(long milliseconds, String text) {
        try {
            Thread.sleep(milliseconds);
        } catch (InterruptedException error) {
            throw new IllegalStateException(error);
        }
        return text;
    }
}
