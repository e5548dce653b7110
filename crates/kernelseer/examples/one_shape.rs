//! Loads a model and predicts one shape: `cargo run --release --example one_shape`.

use std::time::Instant;

fn main() -> Result<(), kernelseer::Error> {
    let start = Instant::now();
    let model = kernelseer::Model::builtin("H100")?;
    let kernel = model.predict(23, 23, 23)?;
    let took = start.elapsed();

    println!("{kernel}");
    println!("About {:.0} GFLOP/s on the {}, found in {took:.2?}", kernel.gflops(), model.device());
    Ok(())
}
