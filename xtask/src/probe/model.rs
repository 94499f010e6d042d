//! A scripted language model on loopback, which calls one tool and remembers the result.

use std::{
    collections::BTreeSet,
    io::Read,
    sync::{Arc, Mutex},
};

use serde_json::Value;
use tiny_http::{Header, Request, Response, Server};

use super::chat;
use crate::{
    project::probes::MAX_OUTPUT,
    support::error::{Error, Result},
};

#[derive(Clone, Default)]
pub struct ModelLog {
    pub requests: usize,
    pub offered_tools: BTreeSet<String>,
    pub tool_result: Option<String>,
}

pub struct ScriptedModel {
    server: Arc<Server>,
    log: Arc<Mutex<ModelLog>>,
    pub port: u16,
}

fn answer(mut request: Request, tool: &str, arguments: &Value, log: &Mutex<ModelLog>) {
    let is_chat =
        request.url().split('?').next().is_some_and(|it| it.ends_with("/chat/completions"));
    let body = serde_json::from_reader::<_, Value>(request.as_reader().take(MAX_OUTPUT as u64));
    let response = match body {
        Ok(body) if is_chat => {
            let mut log = log.lock().expect("no holder panics");
            log.requests += 1;
            log.offered_tools.extend(chat::tools(&body));
            log.tool_result = log.tool_result.take().or(chat::tool_result(&body));
            let chat::Answer { content_type, body } = chat::answer(&body, tool, arguments);
            let header = Header::from_bytes("content-type", content_type).expect("ASCII");
            Response::from_data(body).with_header(header)
        }
        _ => Response::from_data("only /v1/chat/completions is scripted").with_status_code(404),
    };
    // A program that hangs up fails its probe by what it does next.
    request.respond(response).ok();
}

impl ScriptedModel {
    pub fn listen() -> Result<ScriptedModel> {
        let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
        let port = listener.local_addr()?.port();
        let server = Server::from_listener(listener, None).map_err(Error::environment)?;
        Ok(ScriptedModel { server: Arc::new(server), log: Arc::default(), port })
    }

    pub fn play(&self, tool: String, arguments: Value) {
        let server = self.server.clone();
        let log = self.log.clone();
        std::thread::spawn(move || {
            server.incoming_requests().for_each(|it| answer(it, &tool, &arguments, &log));
        });
    }

    pub fn log(&self) -> ModelLog {
        self.log.lock().expect("no holder panics").clone()
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        self.server.unblock();
    }
}
