//! A program for ONNX Runtime that knows nothing of Kerf. See test_drop_in_clients.py.

use std::{env, error::Error, fs, io, path::Path};

use ort::session::Session;
use ort::value::{DynValue, Tensor};

type Outcome<T> = Result<T, Box<dyn Error>>;

fn read_input(folder: &Path, words: &[&str]) -> Outcome<DynValue> {
    let sizes = words[2..].iter().map(|size| size.parse());
    let shape: Vec<i64> = sizes.collect::<Result<_, _>>()?;
    let bytes = fs::read(folder.join(format!("{}.in", words[0])))?;
    Ok(if words[1] == "int64" {
        let elements = bytes.as_chunks().0.iter().copied().map(i64::from_ne_bytes);
        Tensor::from_array((shape, Vec::from_iter(elements)))?.into_dyn()
    } else {
        let elements = bytes.as_chunks().0.iter().copied().map(f32::from_ne_bytes);
        Tensor::from_array((shape, Vec::from_iter(elements)))?.into_dyn()
    })
}

fn main() -> Outcome<()> {
    let arguments: Vec<String> = env::args().collect();
    let folder = Path::new(&arguments[2]);
    let environment = ort::init().build()?;
    let mut session = Session::builder(&environment)?
        .with_intra_threads(2)?
        .with_profiling(folder.join("profile"))?
        .commit_from_file(&arguments[1])?;
    for input in session.inputs() {
        println!("input {} {}", input.name(), input.dtype());
    }

    let mut inputs = Vec::new();
    for line in io::read_to_string(io::stdin())?.lines() {
        let words: Vec<&str> = line.split(' ').collect();
        inputs.push((words[0].to_owned(), read_input(folder, &words)?));
    }
    for (name, value) in &session.run(inputs)? {
        let (shape, elements) = value.try_extract_tensor::<f32>()?;
        let sizes: Vec<String> = shape.iter().map(i64::to_string).collect();
        println!("output {name} {}", sizes.join(" "));
        let bytes = elements.iter().flat_map(|element| element.to_ne_bytes());
        fs::write(folder.join(format!("{name}.out")), Vec::from_iter(bytes))?;
    }
    session.end_profiling()?;
    Ok(())
}
