// A call as Lambda's event, and the handler's result as the reply.
"use strict";

const { isUtf8 } = require("node:buffer");
const querystring = require("node:querystring");
const { TEXT } = require("../call.js");
const { JSON_TYPE, Response } = require("../replies.js");

/** @typedef {import("../call.js").Call} Call */

const ACCOUNT = "000000000000";
const BYTES = "content-type: application/octet-stream\r\n";
const TEXTUAL = /^text\/|(json|xml|javascript|yaml)$/;
const NOT_SHOWN = /^(kaon-(?!(auth|user|claims)$)|cookie$|transfer-encoding$)/;
const OK = new Response(undefined, 200);

/** @param {Call} call */
function isDirect(call) {
  if (call.header("kaon-attempt")) return true;
  if (call.header("kaon-trigger") || !call.head.startsWith("POST / ")) return false;
  return /^application\/json/i.test(call.header("content-type") ?? "");
}

/** @param {Call} call */
function scheduledEvent(call) {
  const attribute = (/** @type {string} */ name) => querystring.unescape(call.header(name) ?? "");
  const region = process.env.AWS_REGION;
  return {
    version: "0",
    id: attribute("ce-id"),
    "detail-type": "Scheduled Event",
    source: "aws.events",
    account: ACCOUNT,
    time: attribute("ce-time").replace(/\.\d+/, ""),
    region,
    resources: [`arn:aws:events:${region}:${ACCOUNT}:rule/${call.header("kaon-trigger")}`],
    detail: {},
  };
}

/** @param {Call} call */
function directEvent(call) {
  const { body } = call;
  if (body.length === 0) return call.header("ce-type") === "kaon.cron" ? scheduledEvent(call) : {};
  if (!isUtf8(body)) return body.toString("base64");
  try {
    return JSON.parse(body.toString().replace(/^\ufeff/, ""));
  } catch {
    return body.toString();
  }
}

/**
 * Gives nothing for no pairs.
 * @param {Iterable<[string, string]>} pairs
 */
function joinRepeats(pairs) {
  /** @type {Map<string, string>} */
  const joined = new Map();
  for (const [name, value] of pairs) {
    joined.set(name, joined.has(name) ? `${joined.get(name)},${value}` : value);
  }
  return joined.size > 0 ? Object.fromEntries(joined) : undefined;
}

/** @param {string} query */
function parameters(query) {
  return query ? joinRepeats(new URLSearchParams(`?${query}`)) : undefined;
}

/**
 * @param {string} line
 * @returns {[string, string]}
 */
function splitHeader(line) {
  const colon = line.indexOf(":");
  return [line.slice(0, colon), line.slice(colon + 2)];
}

/** @param {Call} call */
function bodyFields(call) {
  if (call.body.length === 0) return { isBase64Encoded: false };
  const type = call.header("content-type")?.split(";", 1)[0].trim().toLowerCase();
  const isText = (type === undefined || TEXTUAL.test(type)) && isUtf8(call.body);
  return { body: call.body.toString(isText ? "utf8" : "base64"), isBase64Encoded: !isText };
}

/**
 * @param {Call} call
 * @param {string} method
 * @param {string} rawPath
 */
function requestContext(call, method, rawPath) {
  const domainName = call.header("host") ?? "";
  const [, day, month, year, clock] = new Date(call.arrival).toUTCString().split(" ");
  const route = call.header("kaon-route") ?? rawPath;
  return {
    accountId: ACCOUNT,
    apiId: "kaon",
    domainName,
    domainPrefix: domainName.split(/[.:]/, 1)[0],
    http: {
      method,
      path: querystring.unescape(rawPath),
      protocol: "HTTP/1.1",
      sourceIp: call.header("x-forwarded-for")?.split(",", 1)[0].trim() ?? "127.0.0.1",
      userAgent: call.header("user-agent") ?? "",
    },
    requestId: call.header("kaon-request-id"),
    routeKey: call.header("kaon-trigger") ? `${method} ${route}` : "$default",
    stage: "$default",
    time: `${day}/${month}/${year}:${clock} +0000`,
    timeEpoch: call.arrival,
  };
}

/**
 * In version 2.0 of API Gateway's format.
 * @param {Call} call
 */
function gatewayEvent(call) {
  const [first, ...lines] = call.head.split("\r\n").slice(0, -1);
  const [method, target] = first.split(" ");
  const [rawPath] = target.split("?", 1);
  const rawQueryString = target.slice(rawPath.length + 1);
  const headers = lines.map(splitHeader);
  const cookies = headers
    .flatMap(([name, value]) => (name === "cookie" ? value.split(";") : []))
    .map((cookie) => cookie.trim())
    .filter(Boolean);
  const context = requestContext(call, method, rawPath);
  const event = {
    version: "2.0",
    routeKey: context.routeKey,
    rawPath,
    rawQueryString,
    cookies: cookies.length > 0 ? cookies : undefined,
    headers: joinRepeats(headers.filter(([name]) => !NOT_SHOWN.test(name))),
    queryStringParameters: parameters(rawQueryString),
    pathParameters: parameters(call.header("kaon-params") ?? ""),
    requestContext: context,
    ...bodyFields(call),
  };
  return Object.fromEntries(Object.entries(event).filter(([, value]) => value !== undefined));
}

/** @param {Call} call */
function makeEvent(call) {
  return isDirect(call) ? directEvent(call) : gatewayEvent(call);
}

/** @param {unknown} value */
function asText(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/**
 * @param {any} result
 * @param {string} field
 */
function entriesOf(result, field) {
  const value = result[field] ?? {};
  if (typeof value !== "object" || Array.isArray(value)) {
    throw new TypeError(`the result's ${field} should be an object`);
  }
  return Object.entries(value);
}

/**
 * @param {any} result
 * @returns {[string, string][]}
 */
function replyHeaders(result) {
  const cookies = result.cookies ?? [];
  if (!Array.isArray(cookies)) throw new TypeError("the result's cookies should be a list");
  const repeated = [...entriesOf(result, "multiValueHeaders"), ["set-cookie", cookies]];
  return [
    ...entriesOf(result, "headers"),
    ...repeated.flatMap(([name, values]) => [values].flat().map((value) => [name, value])),
  ]
    .filter(([, value]) => value !== null && value !== undefined)
    .map(([name, value]) => [name, asText(value)]);
}

/** @param {string} text */
function decodeBase64(text) {
  if (/[^A-Za-z0-9+/=\s]/.test(text)) throw new TypeError("the result's body is not base64");
  return Buffer.from(text, "base64");
}

/**
 * Has sent nothing if it throws.
 * @param {Call} call
 * @param {any} result
 */
function sendResult(call, result) {
  if (result?.statusCode === undefined || isDirect(call)) {
    call.reply(OK.head(JSON_TYPE), JSON.stringify(result) ?? "null");
    return;
  }
  const status = asText(result.statusCode);
  if (!/^[2-5]\d\d$/.test(status)) {
    throw new TypeError(`the result's statusCode should be from 200 to 599, not ${status}`);
  }
  const response = new Response(undefined, Number(status), replyHeaders(result));
  const text = asText(result.body ?? "");
  if (!response.allowsBody) call.reply(response.head(""));
  else if (!text) call.reply(response.head(""), "");
  else if (result.isBase64Encoded === true) call.reply(response.head(BYTES), decodeBase64(text));
  else call.reply(response.head(TEXT), text);
}

module.exports = { ACCOUNT, makeEvent, sendResult };
