//! What a crate of compiled models needs to serve them. `compiler.py` writes such crates.

mod forward;
mod values;

pub use forward::{Forward, Runner, runner};
pub use values::Wire;
// The generated code names these crates.
pub use {burn, burn_store, half};

use burn::tensor::{Device, DeviceKind};
use serde_json::{Value, json};
use std::path::Path;

/// Loads one compiled model's weights onto a device.
pub type Loader = fn(&Path, &Device) -> Runner;

fn device_named(backend: &str) -> Device {
    match backend {
        "flex" => Device::flex(),
        "wgpu" => Device::wgpu(DeviceKind::DefaultDevice),
        "autodiff-wgpu" => Device::wgpu(DeviceKind::DefaultDevice).autodiff(),
        _ => panic!("there is no backend {backend}"),
    }
}

fn describe(device: &Device) -> Value {
    let name = device.identity().map(|identity| identity.name);
    json!({"device": name.unwrap_or("CPU".into()), "storage": values::storage_types(device)})
}

/// Answers `adapter.py`, one line for each of its own. A panic ends the process, since it may
/// leave the device in any state.
pub fn serve(backend: &str, models: &[(&str, Loader)]) {
    let device = device_named(backend);
    let mut current = None;
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let request: Value = serde_json::from_str(&line).expect("a request");
        let reply = if let Some(key) = request["load"].as_str() {
            let (_, load) = models.iter().find(|model| model.0 == key).expect("a model");
            let weights = request["weights"].as_str().expect("a path");
            current = Some(load(Path::new(weights), &device));
            json!({})
        } else if let Some(inputs) = request.get("inputs") {
            let inputs: Vec<Wire> = serde_json::from_value(inputs.clone()).expect("tensors");
            let outputs = current.as_ref().expect("a loaded model")(&inputs).into_iter();
            json!({"outputs": outputs.map(|y| y.in_storage(&device)).collect::<Vec<_>>()})
        } else {
            describe(&device)
        };
        println!("\nreply {reply}");
    }
}

/// Turns an ONNX file into Rust source and a file of weights. It panics where burn-onnx refuses.
pub fn import(model: &str, folder: &str) {
    burn_onnx::ModelGen::new()
        .input(model)
        .out_dir(folder)
        .run_from_cli();
}
