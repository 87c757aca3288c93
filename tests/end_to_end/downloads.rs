//! Certificates and proxies, against servers on the loopback address.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, mpsc};

use super::{Place, printed};

/// Hands each connection to `answer`, after counting it.
fn serve(answer: impl Fn(TcpStream) + Send + 'static) -> (String, mpsc::Receiver<()>) {
    let (server, (count, calls)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let address = server.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for stream in server.incoming().flatten() {
            _ = count.send(());
            answer(stream);
        }
    });
    (address, calls)
}

fn answer_request(mut stream: impl Read + Write) {
    BufReader::new(&mut stream).lines().map_while(Result::ok).find(String::is_empty);
    _ = stream
        .write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabc")
        .and_then(|()| stream.flush());
}

/// What fetching from `mirror` prints. It fails at best over the checksum, since the body is not the set.
fn fetch(place: &Place, mirror: &str, variables: &[(&str, &str)]) -> String {
    let mut command = place.command(&format!("data fetch boston --mirror {mirror}"));
    command.env_clear().env("HOME", place.0.path()).envs(variables.iter().copied());
    printed(command.output().unwrap(), 1)
}

#[test]
fn a_certificate_that_the_system_trusts_is_trusted() {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let place = Place::with(&[("authority.pem", &issued.cert.pem())]);
    #[allow(deprecated, reason = "the client has the same provider")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap();
    let config = config
        .with_no_client_auth()
        .with_single_cert(vec![issued.cert.der().clone()], issued.signing_key.into());
    let config = Arc::new(config.unwrap());
    let (address, _) = serve(move |stream| {
        answer_request(rustls::StreamOwned::new(
            rustls::ServerConnection::new(Arc::clone(&config)).unwrap(),
            stream,
        ));
    });
    let mirror = format!("https://{address}");
    assert!(fetch(&place, &mirror, &[]).contains("UnknownIssuer"));
    let text = fetch(&place, &mirror, &[("SSL_CERT_FILE", "authority.pem")]);
    assert!(text.contains("its 3 bytes"), "{text}");
}

#[test]
fn a_proxy_is_never_bypassed() {
    let place = Place::with(&[]);
    let [(direct, direct_calls), (web, web_calls), (socks, socks_calls)] =
        [(); 3].map(|()| serve(drop));
    let (mirror, web, socks) =
        (format!("https://{direct}"), format!("http://{web}"), format!("socks5://{socks}"));
    for (variables, expected) in [
        (&[("ALL_PROXY", &*socks), ("HTTPS_PROXY", &*web)][..], [false, true, false]),
        (&[("ALL_PROXY", &socks)], [false, false, true]),
        (&[("https_proxy", "gopher://127.0.0.1")], [false; 3]),
        (&[("HTTPS_PROXY", &web), ("NO_PROXY", "localhost, 127.0.0.1")], [true, false, false]),
    ] {
        let text = fetch(&place, &mirror, variables);
        let called =
            [&direct_calls, &web_calls, &socks_calls].map(|calls| calls.try_iter().count() > 0);
        assert_eq!(called, expected, "{variables:?}: {text}");
    }
}
