//! An HTTP server on `$PORT`, from the standard library alone. Any framework does as well.

use std::env;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

fn main() -> io::Result<()> {
    let port = env::var("PORT").unwrap_or_else(|_| "8080".into());
    let listener = TcpListener::bind(format!("127.0.0.1:{port}"))?;
    for connection in listener.incoming() {
        let connection = connection?;
        thread::spawn(move || serve(&connection));
    }
    Ok(())
}

/// Greets whoever the body of each request names.
fn serve(mut connection: &TcpStream) -> io::Result<()> {
    let mut input = BufReader::new(connection);
    while let Some(length) = read_head(&mut input)? {
        let mut body = Vec::new();
        input.by_ref().take(length).read_to_end(&mut body)?;
        let text = match String::from_utf8_lossy(&body).trim() {
            "" => "hello, world\n".to_string(),
            name => format!("hello, {name}\n"),
        };
        let head = "HTTP/1.1 200 OK\r\nContent-Type: text/plain; charset=utf-8";
        let reply = format!("{head}\r\nContent-Length: {}\r\n\r\n{text}", text.len());
        connection.write_all(reply.as_bytes())?;
    }
    Ok(())
}

/// Returns the length of the request's body, or `None` once the connection has ended.
fn read_head(input: &mut impl BufRead) -> io::Result<Option<u64>> {
    let mut length = 0;
    for line in input.split(b'\n') {
        let line = String::from_utf8_lossy(&line?).trim().to_lowercase();
        if line.is_empty() {
            return Ok(Some(length));
        }
        if let Some(value) = line.strip_prefix("content-length:") {
            length = value.trim().parse().unwrap_or(0);
        }
    }
    Ok(None)
}
