package kaon.serve;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import kaon.serve.Media.Malformed;

/** A body with its content type, which is empty if it has none. */
record Payload(String type, byte[] body) {
    static final String TEXT = "text/plain; charset=utf-8";
    static final String BYTES = "application/octet-stream";
    static final String JSON = "application/json";

    static Payload of(Object value) {
        if (value == null) {
            return new Payload("", Wire.NOTHING);
        }
        if (value instanceof CharSequence text) {
            return new Payload(TEXT, text.toString().getBytes(UTF_8));
        }
        if (value instanceof byte[] bytes) {
            return new Payload(BYTES, bytes);
        }
        if (value instanceof ByteBuffer buffer) {
            byte[] bytes = new byte[buffer.remaining()];
            buffer.get(buffer.position(), bytes);
            return new Payload(BYTES, bytes);
        }
        return new Payload(JSON, JsonWriter.write(value).getBytes(UTF_8));
    }

    static Payload received(Head head, byte[] body) {
        return new Payload(head.headers().getOrDefault("content-type", ""), body);
    }

    Object parse() {
        String media = Media.lowerCase(type.split(";", 2)[0].trim());
        try {
            if (media.equals(JSON) || media.endsWith("+json")) {
                return json();
            }
            if (media.equals("application/x-www-form-urlencoded")) {
                return Media.parseQuery(new String(body, UTF_8));
            }
            if (media.equals("multipart/form-data")) {
                return Media.parseMultipart(body, type);
            }
            return media.startsWith("text/") ? Media.parseText(body, type) : body;
        } catch (Malformed fault) {
            throw new Malformed("the body is not valid " + media + ": " + fault.getMessage());
        }
    }

    /** Anything but text, bytes and Object is read as JSON, whatever the content type. */
    Object as(Type wanted) {
        if (wanted == Object.class) {
            return parse();
        }
        if (wanted == byte[].class) {
            return body;
        }
        if (wanted == String.class) {
            return Media.parseText(body, type);
        }
        Object value;
        try {
            value = json();
        } catch (Malformed fault) {
            throw new Malformed("the body is not valid JSON: " + fault.getMessage());
        }
        return JsonBinder.bind(value, wanted, "body");
    }

    private Object json() {
        return body.length == 0 ? null : JsonReader.read(Media.parseText(body, type));
    }
}
