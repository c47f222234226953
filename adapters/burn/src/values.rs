//! Between the protocol's tensors and the types that a generated `forward` takes and returns.

use base64::prelude::*;
use burn::tensor::{Bool, BoolStore, DType, Device, Int, Tensor, TensorData};
use half::{bf16, f16};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const TYPES: [(&str, DType); 13] = [
    ("float64", DType::F64),
    ("float32", DType::F32),
    ("float16", DType::F16),
    ("bfloat16", DType::BF16),
    ("int64", DType::I64),
    ("int32", DType::I32),
    ("int16", DType::I16),
    ("int8", DType::I8),
    ("uint64", DType::U64),
    ("uint32", DType::U32),
    ("uint16", DType::U16),
    ("uint8", DType::U8),
    ("bool", DType::Bool(BoolStore::Native)),
];

fn name_of(dtype: DType) -> &'static str {
    match dtype {
        DType::Bool(BoolStore::U8) => "uint8",
        DType::Bool(BoolStore::U32) => "uint32",
        _ => TYPES.iter().find(|it| it.1 == dtype).expect("a type").0,
    }
}

/// A type that the device lacks is held in the device's own type of that kind, as it is for anyone
/// who makes a tensor without naming a type.
fn storage_of(dtype: DType, device: &Device) -> DType {
    let settings = device.settings();
    match dtype {
        DType::Bool(_) => settings.bool_dtype.into(),
        _ if device.supports_dtype(dtype) => dtype,
        _ if dtype.is_float() => settings.float_dtype.into(),
        _ => settings.int_dtype.into(),
    }
}

pub fn storage_types(device: &Device) -> BTreeMap<&'static str, &'static str> {
    let stored = |&(name, dtype)| (name, name_of(storage_of(dtype, device)));
    TYPES.iter().map(stored).collect()
}

#[derive(Serialize, Deserialize)]
pub struct Wire {
    r#type: String,
    shape: Vec<usize>,
    data: String,
}

impl Wire {
    /// Burn has no rank 0, and holds a scalar in a vector.
    fn to_data(&self) -> TensorData {
        let (_, dtype) = TYPES.iter().find(|it| it.0 == self.r#type).expect("a type");
        let bytes = BASE64_STANDARD.decode(&self.data).expect("base64");
        let mut shape = self.shape.clone();
        shape.resize(shape.len().max(1), 1);
        TensorData::from_bytes_vec(bytes, shape, *dtype)
    }

    fn to_supported_data(&self, device: &Device) -> (TensorData, DType) {
        let data = self.to_data();
        let dtype = storage_of(data.dtype(), device);
        let held = data.try_cast(dtype);
        (
            held.expect("a value that does not fit is not supported"),
            dtype,
        )
    }

    /// Shapes and scalars never reach the device, and so come back in types that it may lack.
    pub fn in_storage(self, device: &Device) -> Self {
        let data = self.to_data();
        let dtype = storage_of(data.dtype(), device);
        if dtype == data.dtype() {
            return self;
        }
        match data.try_cast(dtype) {
            Ok(held) => Self::of(held, Some(self.shape)),
            Err(_) => self,
        }
    }

    fn of(data: TensorData, shape: Option<Vec<usize>>) -> Self {
        Self {
            r#type: name_of(data.dtype()).into(),
            shape: shape.unwrap_or_else(|| data.shape().to_vec()),
            data: BASE64_STANDARD.encode(data.as_bytes()),
        }
    }
}

pub trait Input {
    fn from_wire(wire: &Wire, device: &Device) -> Self;
}

pub trait Output {
    fn append_to(self, all: &mut Vec<Wire>, device: &Device);
}

impl<const D: usize> Input for Tensor<D> {
    fn from_wire(wire: &Wire, device: &Device) -> Self {
        let (data, dtype) = wire.to_supported_data(device);
        let tensor = Self::from_data(data, (device, dtype));
        // So that each op is recorded, as it is in training.
        match device.is_autodiff() {
            true => tensor.require_grad(),
            false => tensor,
        }
    }
}

impl<const D: usize> Input for Tensor<D, Int> {
    fn from_wire(wire: &Wire, device: &Device) -> Self {
        let (data, dtype) = wire.to_supported_data(device);
        Self::from_data(data, (device, dtype))
    }
}

impl<const D: usize> Input for Tensor<D, Bool> {
    fn from_wire(wire: &Wire, device: &Device) -> Self {
        Self::from_data(wire.to_data(), device)
    }
}

impl<const N: usize> Input for [i64; N] {
    fn from_wire(wire: &Wire, _: &Device) -> Self {
        let values: Vec<i64> = wire.to_data().iter().collect();
        values.try_into().expect("a shape of the declared length")
    }
}

impl<const N: usize> Output for [i64; N] {
    fn append_to(self, all: &mut Vec<Wire>, _: &Device) {
        all.push(Wire::of(TensorData::from(self), None));
    }
}

macro_rules! tensor_outputs {
    ($($tensor:ty),*) => {$(
        impl<const D: usize> Output for $tensor {
            fn append_to(self, all: &mut Vec<Wire>, _: &Device) {
                all.push(Wire::of(self.into_data(), None));
            }
        }
    )*};
}
tensor_outputs!(Tensor<D>, Tensor<D, Int>, Tensor<D, Bool>);

macro_rules! scalars {
    ($($scalar:ty),*) => {$(
        impl Input for $scalar {
            fn from_wire(wire: &Wire, _: &Device) -> Self {
                wire.to_data().iter().next().expect("one element")
            }
        }

        impl Output for $scalar {
            fn append_to(self, all: &mut Vec<Wire>, _: &Device) {
                all.push(Wire::of(TensorData::from([self]), Some(vec![])));
            }
        }
    )*};
}
scalars!(
    f64, f32, f16, bf16, i64, i32, i16, i8, u64, u32, u16, u8, bool
);
