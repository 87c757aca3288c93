use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use ncnn_datasets::{DataFolder, KnownSet};

/// A loopback server whose folders `denied`, `cut`, `wrong` and `good` answer as they are named.
fn serve() -> String {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", server.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in server.incoming().flatten() {
            let request: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let (status, body) = match request[0].split('/').nth(1) {
                Some("denied") => ("403 Forbidden", "no!"),
                Some("cut") => ("200 OK", "a"),
                Some("wrong") => ("200 OK", "abd"),
                _ => ("200 OK", "abc"),
            };
            write!(
                stream,
                "HTTP/1.1 {status}\r\nContent-Length: 3\r\nConnection: close\r\n\r\n{body}"
            )
            .unwrap();
        }
    });
    address
}

#[test]
fn bad_mirrors_are_passed_over_and_nothing_of_theirs_is_kept() {
    let (folder, address) = (tempfile::tempdir().unwrap(), serve());
    let mut set = *KnownSet::named("boston").unwrap();
    // The SHA-256 of `abc`, from FIPS 180.
    (set.sha256, set.mirrors) =
        (Some("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"), &[]);
    let from = |names: &[&str]| {
        DataFolder::new(None, folder.path().to_owned())
            .with_mirrors(names.iter().map(|name| format!("{address}/{name}")).collect())
    };
    let kept = || folder.path().join("regression").read_dir().map_or(0, Iterator::count);

    assert!(from(&["good"]).with_offline(true).fetch(&set).unwrap_err().is_unavailable());
    let error = from(&["denied", "cut", "wrong"]).fetch(&set).unwrap_err();
    assert!(
        error.is_unavailable()
            && ["403", "/cut/", "checksum"].iter().all(|part| error.to_string().contains(part)),
        "{error}"
    );
    assert_eq!(kept(), 0);
    let path = from(&["denied", "cut", "good"]).fetch(&set).unwrap();
    assert_eq!((std::fs::read(path).unwrap(), kept()), (b"abc".to_vec(), 1));
}
