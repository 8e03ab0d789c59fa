package kaon.serve;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Map;
import kaon.Fields;
import kaon.Upload;

/** Queries, text and multipart forms. */
final class Media {
    /** A body is not what it should be. Whose fault that is depends on where it came from. */
    static final class Malformed extends IllegalArgumentException {
        private static final long serialVersionUID = 1;

        Malformed(String message) {
            super(message);
        }
    }

    private record File(String filename, String contentType, byte[] body) implements Upload {}

    private Media() {}

    static String lowerCase(String text) {
        return text.toLowerCase(Locale.ROOT);
    }

    static Fields<String> parseQuery(String query) {
        Multimap<String> fields = new Multimap<>();
        for (String pair : query.replace('+', ' ').split("&")) {
            if (!pair.isEmpty()) {
                String[] parts = pair.split("=", 2);
                fields.add(unescape(parts[0]), parts.length > 1 ? unescape(parts[1]) : "");
            }
        }
        return fields;
    }

    /** Undoes percent-encoding. A percent sign that starts no escape stays. */
    static String unescape(String text) {
        if (text.indexOf('%') < 0) {
            return text;
        }
        byte[] bytes = text.getBytes(UTF_8);
        ByteArrayOutputStream decoded = new ByteArrayOutputStream(bytes.length);
        for (int i = 0; i < bytes.length; i++) {
            if (bytes[i] == '%' && i + 2 < bytes.length && HexFormat.isHexDigit(bytes[i + 1])
                    && HexFormat.isHexDigit(bytes[i + 2])) {
                decoded.write(HexFormat.fromHexDigits(new String(bytes, i + 1, 2, UTF_8)));
                i += 2;
            } else {
                decoded.write(bytes[i]);
            }
        }
        return decoded.toString(UTF_8);
    }

    static String parseText(byte[] body, String contentType) {
        String name = parameters(contentType).getOrDefault("charset", "utf-8");
        Charset charset;
        try {
            charset = Charset.forName(name);
        } catch (IllegalArgumentException unknown) {
            throw new Malformed("unknown charset \"" + name + "\"");
        }
        String text = new String(body, charset);
        return text.startsWith("\uFEFF") ? text.substring(1) : text;
    }

    static Fields<Object> parseMultipart(byte[] body, String contentType) {
        String boundary = parameters(contentType).getOrDefault("boundary", "");
        if (boundary.isEmpty()) {
            throw new Malformed("the content type names no boundary");
        }
        String delimiter = "\r\n--" + boundary;
        String bytes = new String(body, ISO_8859_1); // one character for each, to search in
        Multimap<Object> fields = new Multimap<>();
        int at = bytes.startsWith(delimiter.substring(2)) ? -2 : find(bytes, delimiter, 0);
        while (!bytes.startsWith("--", at + delimiter.length())) {
            int start = at + delimiter.length();
            at = find(bytes, delimiter, start);
            int headEnd = find(bytes, "\r\n\r\n", start);
            if (headEnd + 2 > at) {
                throw new Malformed("a part is incomplete");
            }
            byte[] content = Arrays.copyOfRange(body, Math.min(headEnd + 4, at), at);
            addPart(fields, new String(body, start, headEnd - start, UTF_8), content);
        }
        return fields;
    }

    private static int find(String bytes, String mark, int from) {
        int at = bytes.indexOf(mark, from);
        if (at < 0) {
            throw new Malformed("a part is incomplete");
        }
        return at;
    }

    private static void addPart(Multimap<Object> fields, String head, byte[] body) {
        Multimap.Headers headers = new Multimap.Headers();
        head.lines().forEach(headers::addLine);
        Map<String, String> disposition =
                parameters(headers.getOrDefault("content-disposition", ""));
        if (!disposition.containsKey("name")) {
            throw new Malformed("a part has no name");
        }
        String type = headers.getOrDefault("content-type", Payload.BYTES);
        String filename = disposition.get("filename");
        fields.add(disposition.get("name"),
                filename == null ? parseText(body, type) : new File(filename, type, body));
    }

    /** The NAME=VALUE pairs in a header, between semicolons. Values may be in quotes. */
    private static Map<String, String> parameters(String header) {
        Map<String, String> parameters = new HashMap<>();
        StringBuilder pair = new StringBuilder();
        boolean quoted = false;
        for (int i = 0; i <= header.length(); i++) {
            if (i == header.length() || header.charAt(i) == ';' && !quoted) {
                String[] parts = pair.toString().split("=", 2);
                parameters.put(lowerCase(parts[0].trim()), parts.length > 1 ? parts[1].trim() : "");
                pair.setLength(0);
            } else if (header.startsWith("\\\"", i)) {
                pair.append(header.charAt(++i));
            } else if (header.charAt(i) == '"') {
                quoted = !quoted;
            } else {
                pair.append(header.charAt(i));
            }
        }
        return parameters;
    }
}
