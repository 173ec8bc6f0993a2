//! Starting and stopping the server.

use crate::server::{Server, skep};

fn a_signal_shuts_down_cleanly_and_tells_the_clients() {
    for signal in ["INT", "TERM"] {
        let mut server = Server::start();
        let mut session = server.connect();
        let (status, log) = server.stop(signal);
        assert!(status.success() && log.contains("shutting down"), "{log}");
        assert!(["57P01", "08006"].contains(&session.error("SELECT 1").state.as_str()));
    }
}

fn a_second_server_on_a_warehouse_is_told_of_the_first() {
    let server = Server::start();
    let second = skep().args(["serve", "--port", "0", "--warehouse"]).arg(server.warehouse()).output().unwrap();
    let message = String::from_utf8_lossy(&second.stderr);
    assert!(!second.status.success() && message.contains("55006"), "{message}");
    assert_eq!(server.connect().run("SELECT 1"), ["1"]);
}

scenarios![a_signal_shuts_down_cleanly_and_tells_the_clients, a_second_server_on_a_warehouse_is_told_of_the_first];
