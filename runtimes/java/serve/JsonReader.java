package kaon.serve;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import kaon.serve.Media.Malformed;

/** The JDK has no JSON. Numbers become the first of Integer, Long, BigInteger and Double to fit. */
final class JsonReader {
    static final int DEEPEST = 500;
    private static final int LONGEST_NUMBER = 1000; // parsing takes quadratic time
    private static final int END = -1;

    private final String text;
    private int at;

    private JsonReader(String text) {
        this.text = text;
    }

    static Object read(String text) {
        JsonReader reader = new JsonReader(text);
        Object value = reader.value(0);
        if (reader.next() != END) {
            throw reader.expected("the end");
        }
        return value;
    }

    private Object value(int depth) {
        if (depth > DEEPEST) {
            throw new Malformed("it is nested too deeply");
        }
        return switch (next()) {
            case '{' -> object(depth);
            case '[' -> array(depth);
            case '"' -> string();
            case 't' -> word("true", true);
            case 'f' -> word("false", false);
            case 'n' -> word("null", null);
            default -> number();
        };
    }

    private Map<String, Object> object(int depth) {
        Map<String, Object> members = new LinkedHashMap<>();
        require('{');
        if (next() != '}') {
            do {
                String name = string();
                require(':');
                members.put(name, value(depth + 1));
            } while (next() == ',' && take(","));
        }
        require('}');
        return members;
    }

    private List<Object> array(int depth) {
        List<Object> items = new ArrayList<>();
        require('[');
        if (next() != ']') {
            do {
                items.add(value(depth + 1));
            } while (next() == ',' && take(","));
        }
        require(']');
        return items;
    }

    private String string() {
        require('"');
        StringBuilder string = new StringBuilder();
        for (int c = peek(); c != '"'; c = peek()) {
            if (c < ' ') {
                throw expected("a closing quote");
            }
            at++;
            string.append(c == '\\' ? escape() : (char) c);
        }
        at++;
        return string.toString();
    }

    private char escape() {
        int simple = "\"\\/bfnrt".indexOf(peek());
        if (simple >= 0) {
            at++;
            return "\"\\/\b\f\n\r\t".charAt(simple);
        }
        if (!take("u")) {
            throw expected("an escape");
        }
        int unit = 0;
        for (int i = 0; i < 4; i++, at++) {
            if (!HexFormat.isHexDigit(peek())) {
                throw expected("a hexadecimal digit");
            }
            unit = unit * 16 + HexFormat.fromHexDigit(peek());
        }
        return (char) unit;
    }

    private Object word(String word, Object value) {
        if (!text.startsWith(word, at)) {
            throw expected("a value");
        }
        at += word.length();
        return value;
    }

    private Number number() {
        int start = at;
        take("-");
        if (!take("0")) {
            digits("a value");
        }
        int wholeEnd = at;
        if (take(".")) {
            digits("a digit");
        }
        if (take("eE")) {
            take("+-");
            digits("a digit");
        }
        if (at - start > LONGEST_NUMBER) {
            throw expected("a shorter number");
        }
        String number = text.substring(start, at);
        if (at > wholeEnd) {
            return Double.valueOf(number);
        }
        BigInteger whole = new BigInteger(number);
        if (whole.bitLength() < Integer.SIZE) {
            return whole.intValue();
        }
        return whole.bitLength() < Long.SIZE ? Long.valueOf(whole.longValue()) : whole;
    }

    private void digits(String otherwise) {
        int start = at;
        while (peek() >= '0' && peek() <= '9') {
            at++;
        }
        if (at == start) {
            throw expected(otherwise);
        }
    }

    private int peek() {
        return at < text.length() ? text.charAt(at) : END;
    }

    /** Peeks past white space. */
    private int next() {
        while (" \t\r\n".indexOf(peek()) >= 0) {
            at++;
        }
        return peek();
    }

    private boolean take(String anyOf) {
        boolean found = anyOf.indexOf(peek()) >= 0;
        at += found ? 1 : 0;
        return found;
    }

    private void require(char c) {
        if (next() != c) {
            throw expected("'" + c + "'");
        }
        at++;
    }

    private Malformed expected(String what) {
        return new Malformed("expected " + what + " at character " + (at + 1));
    }
}
