//! rten, behind the protocol of docs/protocol.md.

mod tensors;

use base64::prelude::*;
use rten::{Model, ModelOptions};
use serde_json::{Value as Json, from_value, json};
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use tensors::Wire;

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

fn hello() -> Json {
    json!({
        "protocol": 1, "name": "rten", "version": "0.28.0", "device": "CPU",
        "types": ["float32", "float64", "float16", "int64", "int32", "int8", "uint8", "bool"],
        "storage": {"float64": "float32", "float16": "float32", "int64": "int32", "bool": "int32"},
    })
}

fn prepare(request: &Json) -> Fallible<Model> {
    let mut options = ModelOptions::with_all_ops();
    for (path, data) in from_value::<BTreeMap<String, String>>(request["external_data"].clone())? {
        options.external_data(&path, BASE64_STANDARD.decode(data)?);
    }
    let model = request["model"].as_str().ok_or("no model")?;
    Ok(options.load(BASE64_STANDARD.decode(model)?)?)
}

fn run(model: &Model, request: &Json) -> Fallible<Json> {
    let mut inputs = Vec::new();
    for input in from_value::<Vec<Wire>>(request["inputs"].clone())? {
        inputs.push((model.node_id(&input.name)?, input.to_value()?.into()));
    }
    let outputs = model.run(inputs, model.output_ids(), None)?;
    let outputs: Fallible<Vec<Json>> = outputs.into_iter().map(tensors::to_json).collect();
    Ok(json!({"outputs": outputs?}))
}

fn answer(request: &Json, model: &mut Option<Model>) -> Fallible<Json> {
    match request["do"].as_str() {
        Some("hello") => return Ok(hello()),
        Some("run") => return run(model.as_ref().ok_or("no model")?, request),
        Some("prepare") => *model = Some(prepare(request)?),
        _ => *model = None,
    }
    Ok(json!({}))
}

/// rten has one kind of error for what it lacks and for what is wrong, so only the words tell.
fn failure(message: String) -> Json {
    let text = message.to_lowercase();
    let signs = [
        "unsupported",
        "not supported",
        "are supported",
        "disallowed path",
    ];
    match signs.iter().any(|sign| text.contains(sign)) {
        true => json!({"unsupported": message}),
        false => json!({"error": message}),
    }
}

fn main() -> Fallible<()> {
    let mut model = None;
    for line in std::io::stdin().lines() {
        let request: Json = serde_json::from_str(&line?)?;
        let mut reply = match catch_unwind(AssertUnwindSafe(|| answer(&request, &mut model))) {
            Ok(reply) => reply.unwrap_or_else(|error| failure(error.to_string())),
            Err(panic) => {
                let formatted = panic.downcast_ref::<String>().map(String::as_str);
                let message = formatted.or(panic.downcast_ref::<&str>().copied());
                json!({"error": format!("panic: {}", message.unwrap_or_default())})
            }
        };
        reply["reply_to"] = request["id"].clone();
        println!("{reply}");
    }
    Ok(())
}
