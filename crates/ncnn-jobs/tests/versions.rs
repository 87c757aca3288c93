//! Which jobs run again when a method has changed.

use std::sync::mpsc::{Sender, channel};

use ncnn_jobs::{Context, Description, Host, Outcome, Request, Source, Task, TaskError};

#[derive(serde::Serialize, serde::Deserialize)]
struct Params {
    method: Method,
    size: u32,
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Method {
    name: String,
}

/// Two methods, of which one is improved between runs.
struct Methods {
    improved_version: u32,
    started: Sender<String>,
}

impl Task for Methods {
    type Params = Params;

    fn name(&self) -> &str {
        "methods"
    }

    fn describe(&self, params: &Params) -> Description {
        let version = if params.method.name == "improved" { self.improved_version } else { 1 };
        Description { version, metrics: vec!["score".into()], ..Description::default() }
    }

    fn run(&self, params: &Params, _: &Context<'_>) -> Result<Outcome, TaskError> {
        self.started.send(params.method.name.clone()).unwrap();
        Ok(Outcome::default().with_metric("score", f64::from(params.size)))
    }
}

#[test]
fn raising_a_methods_version_reruns_its_jobs_and_no_others() {
    let out = tempfile::tempdir().unwrap();
    let methods_run = |improved_version| {
        let (started, names) = channel();
        let mut host = Host::default();
        host.tasks.add(Methods { improved_version, started });
        let text = "task = 'methods'\nmatrix.method = ['improved', 'other']\nmatrix.size = [1, 2]";
        let request = Request::new(vec![Source::named("x", text)], out.path());
        assert!(request.run(&host, &mut |_| {}).unwrap().failures.is_empty());
        let mut names = Vec::from_iter(names.try_iter());
        names.sort();
        names
    };
    assert_eq!(methods_run(1), ["improved", "improved", "other", "other"]);
    assert_eq!(methods_run(1), [""; 0]);
    assert_eq!(methods_run(2), ["improved", "improved"]);
}
