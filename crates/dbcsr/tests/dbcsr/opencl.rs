//! Seeded properties of the reader, the writer and the model's file.

use std::fs;

use kernelseer_dbcsr::kernel::{Random, parse_shapes};
use kernelseer_dbcsr::opencl::{Inspection, Model, Table, cross_validate};
use rand::Rng;
use rand::seq::IndexedRandom;

fn random_table(rows: usize, random: &mut Random) -> String {
    let mut text = "DEVICE;TYPEID;M;N;K;S;GFLOPS;BS;BM;BN;BK;WS;WG;LU;NZ;AL;TB;TC;AP;AA;AB;AC\n".to_owned();
    for _ in 0..rows {
        let [m, n, k] = [(); 3].map(|()| *[4, 5, 6, 7, 117].choose(random).unwrap());
        let (precision, gflops) = ([1, 3].choose(random).unwrap(), ["0", "12.0", "7.25"].choose(random).unwrap());
        let values = (0..random.random_range(15..=16)).map(|_| format!(";{}", random.random_range(-3..80)));
        text += &format!("Card (R) [0x1f];{precision};{m};{n};{k};30000;{gflops}{}\n", String::from_iter(values));
    }
    text
}

#[test]
fn a_table_and_its_model_are_read_back_as_written() {
    let (folder, text) = (tempfile::tempdir().unwrap(), random_table(200, &mut kernelseer_dbcsr::kernel::random(1, 0)));
    let (path, mut written) = (folder.path().join("file"), Vec::new());
    fs::write(&path, &text).unwrap();
    Table::read(&path).unwrap().write(&mut written).unwrap();
    assert!(written == text.as_bytes() && Inspection::of(&path).unwrap().problem.is_none());

    let model = Model::train(std::slice::from_ref(&path)).unwrap();
    fs::write(&path, model.to_bytes().unwrap()).unwrap();
    assert_eq!(Model::read(&path).unwrap(), model);
}

#[test]
fn a_damaged_table_is_refused_by_name_or_gives_rows_within_the_ranges() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), kernelseer_dbcsr::kernel::random(2, 0));
    let (path, shapes, mut refusals) = (folder.path().join("damaged"), parse_shapes("1,5,80").unwrap(), 0);
    let pieces: [&[u8]; 10] = [b"", b"0", b"-", b"2147483647", b"1e999", b",", b";", b"\"", b"\n", b"\xff"];
    for round in 0..300 {
        let mut bytes = random_table(1 + round % 14, &mut random).into_bytes();
        let at = random.random_range(0..bytes.len());
        bytes.splice(at..at + random.random_range(0..2), pieces.choose(&mut random).unwrap().to_vec());
        fs::write(&path, bytes).unwrap();
        let problem = Inspection::of(&path).map_or_else(|error| Some(error.to_string()), |found| found.problem);
        assert!(problem.as_ref().is_none_or(|problem| problem.starts_with(path.to_str().unwrap())), "{problem:?}");
        let Ok(model) = Model::train(std::slice::from_ref(&path)) else {
            refusals += 1;
            continue;
        };
        assert!(cross_validate(&model, 0).iter().all(|trial| trial.predicted <= trial.shapes));
        for source in &model.about.sources {
            let (rows, _) = model.predict(&model.target(&source.device), source.precision, &shapes).unwrap();
            assert!(rows.iter().all(|row| row.values_outside_ranges() == 0));
        }
    }
    assert!((50..280).contains(&refusals), "{refusals}");
}
