//! Calling a generated `forward`, whatever its arguments and results are.

use crate::values::{Input, Output, Wire};
use burn::tensor::Device;

pub type Runner = Box<dyn Fn(&[Wire]) -> Vec<Wire>>;

pub trait Forward<Model, Arguments> {
    fn call(&self, model: &Model, inputs: &[Wire], device: &Device) -> Vec<Wire>;
}

pub fn runner<Model: 'static, Arguments>(
    model: Model,
    forward: impl Forward<Model, Arguments> + 'static,
    device: &Device,
) -> Runner {
    let device = device.clone();
    Box::new(move |inputs| forward.call(&model, inputs, &device))
}

// For each tail of the list: functions of that many arguments, and tuples of that many results.
macro_rules! arities {
    (@one $($Type:ident $value:ident)*) => {
        impl<Model, Function, Results, $($Type: Input),*> Forward<Model, ($($Type,)*)> for Function
        where
            Function: Fn(&Model, $($Type),*) -> Results,
            Results: Output,
        {
            fn call(&self, model: &Model, inputs: &[Wire], device: &Device) -> Vec<Wire> {
                let [$($value),*] = inputs else {
                    panic!("forward() does not take the model's {} inputs", inputs.len());
                };
                let mut outputs = Vec::new();
                self(model, $($Type::from_wire($value, device)),*).append_to(&mut outputs, device);
                outputs
            }
        }

        impl<$($Type: Output),*> Output for ($($Type,)*) {
            fn append_to(self, _all: &mut Vec<Wire>, _device: &Device) {
                let ($($value,)*) = self;
                $($value.append_to(_all, _device);)*
            }
        }
    };
    () => { arities!(@one); };
    ($First:ident $first:ident $($rest:tt)*) => {
        arities!(@one $First $first $($rest)*);
        arities!($($rest)*);
    };
}
arities!(A a B b C c D d E e F f G g H h I i J j K k L l M m N n O o P p);
