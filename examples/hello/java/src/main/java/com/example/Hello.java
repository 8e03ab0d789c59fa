package com.example;

import kaon.Event;
import org.apache.commons.lang3.StringUtils;

public class Hello {
    record Greeting(String hello) {}

    public static Object handler(Event event) {
        return new Greeting(StringUtils.capitalize(event.query().getOrDefault("name", "world")));
    }
}
