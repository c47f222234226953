//! Between the protocol's tensors and rten's, which has four element types.

use crate::Fallible;
use base64::prelude::*;
use rten::Value;
use rten_tensor::{Tensor, prelude::*};
use serde_json::{Value as Json, json};

#[derive(serde::Deserialize)]
pub struct Wire {
    pub name: String,
    r#type: String,
    shape: Vec<usize>,
    data: String,
}

impl Wire {
    fn read<T, const N: usize>(&self, element: fn([u8; N]) -> T) -> Fallible<Value>
    where
        Value: From<Tensor<T>>,
    {
        let bytes = BASE64_STANDARD.decode(&self.data)?;
        let elements: Vec<T> = bytes.as_chunks().0.iter().copied().map(element).collect();
        Ok(Tensor::from_data(self.shape.as_slice(), elements).into())
    }

    /// int64 saturates, as it does in the weights that rten loads.
    pub fn to_value(&self) -> Fallible<Value> {
        match self.r#type.as_str() {
            "float32" => self.read(f32::from_le_bytes),
            "float64" => self.read(|b| f64::from_le_bytes(b) as f32),
            "float16" => self.read(|b| half::f16::from_le_bytes(b).to_f32()),
            "int64" => self.read(|b| i64::from_le_bytes(b).clamp(-1 << 31, (1 << 31) - 1) as i32),
            "int32" => self.read(i32::from_le_bytes),
            "int8" => self.read(i8::from_le_bytes),
            "uint8" => self.read(u8::from_le_bytes),
            "bool" => self.read(|[b]| i32::from(b)),
            other => Err(format!("{other} is not supported").into()),
        }
    }
}

fn write<T: Copy, const N: usize>(name: &str, x: Tensor<T>, bytes: fn(T) -> [u8; N]) -> Json {
    let data: Vec<u8> = x.iter().copied().flat_map(bytes).collect();
    json!({"type": name, "shape": x.shape().to_vec(), "data": BASE64_STANDARD.encode(data)})
}

pub fn to_json(value: Value) -> Fallible<Json> {
    Ok(match value {
        Value::FloatTensor(x) => write("float32", x, f32::to_le_bytes),
        Value::Int32Tensor(x) => write("int32", x, i32::to_le_bytes),
        Value::Int8Tensor(x) => write("int8", x, i8::to_le_bytes),
        Value::UInt8Tensor(x) => write("uint8", x, u8::to_le_bytes),
        _ => return Err("this kind of output is not supported".into()),
    })
}
