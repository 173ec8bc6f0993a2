//! One HTTP request to a server's web page.

use std::io::{Read, Write};
use std::net::TcpStream;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::server::Server;

/// `request` reads like `GET /health`, and `login` like `user:password`. Gives the status and the whole response.
pub fn exchange(mut socket: impl Read + Write, request: &str, host: &str, login: Option<&str>) -> (u16, String) {
    let login =
        login.map(|login| format!("Authorization: Basic {}\r\n", BASE64_STANDARD.encode(login))).unwrap_or_default();
    socket.write_all(format!("{request} HTTP/1.1\r\nHost: {host}\r\n{login}\r\n").as_bytes()).unwrap();
    let mut response = String::new();
    socket.read_to_string(&mut response).unwrap();
    (response.split(' ').nth(1).unwrap().parse().unwrap(), response)
}

pub fn connect(server: &Server) -> TcpStream {
    TcpStream::connect(("127.0.0.1", server.http_port.unwrap())).unwrap()
}

pub fn get(server: &Server, path: &str, login: Option<&str>) -> (u16, String) {
    exchange(connect(server), &format!("GET {path}"), "localhost", login)
}
