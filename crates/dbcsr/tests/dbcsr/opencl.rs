//! Seeded properties of the reader, the writer and the model's file.

use std::fs;

use kernelseer_dbcsr::kernel::{self, Random, parse_shapes};
use kernelseer_dbcsr::opencl::{Model, Table, check, cross_validate};
use rand::Rng;
use rand::seq::IndexedRandom;

fn random_table(rows: usize, random: &mut Random) -> String {
    let mut text = "DEVICE;TYPEID;M;N;K;S;GFLOPS;BS;BM;BN;BK;WS;WG;LU;NZ;AL;TB;TC;AP;AA;AB;AC\n".to_owned();
    for _ in 0..rows {
        let [m, n, k] = [(); 3].map(|()| *[4, 5, 6, 7, 117].choose(random).unwrap());
        let typeid = [1, 3].choose(random).unwrap();
        let gflops = ["0", "12.0", "7.25"].choose(random).unwrap();
        // With or without XF.
        let columns = random.random_range(15..=16);
        let values: String = (0..columns).map(|_| format!(";{}", random.random_range(-3..80))).collect();
        text += &format!("Card (R) [0x1f];{typeid};{m};{n};{k};30000;{gflops}{values}\n");
    }
    text
}

#[test]
fn a_table_and_its_model_are_read_back_as_written() {
    let folder = tempfile::tempdir().unwrap();
    let text = random_table(200, &mut kernel::random(1, 0));
    let path = folder.path().join("file");
    fs::write(&path, &text).unwrap();
    let mut written = Vec::new();
    Table::read(&path).unwrap().write(&mut written).unwrap();
    assert!(written == text.as_bytes());
    assert!(check(&path).unwrap().ok);

    let model = Model::train(std::slice::from_ref(&path)).unwrap();
    fs::write(&path, model.to_bytes().unwrap()).unwrap();
    assert_eq!(Model::read(&path).unwrap(), model);
}

#[test]
fn a_damaged_table_is_refused_by_name_or_gives_rows_within_the_ranges() {
    let folder = tempfile::tempdir().unwrap();
    let mut random = kernel::random(2, 0);
    let path = folder.path().join("damaged");
    let shapes = parse_shapes("1,5,80").unwrap();
    let mut refusals = 0;
    let pieces: [&[u8]; 10] = [b"", b"0", b"-", b"2147483647", b"1e999", b",", b";", b"\"", b"\n", b"\xff"];
    for round in 0..300 {
        let mut bytes = random_table(1 + round % 14, &mut random).into_bytes();
        let at = random.random_range(0..bytes.len());
        bytes.splice(at..at + random.random_range(0..2), pieces.choose(&mut random).unwrap().to_vec());
        fs::write(&path, bytes).unwrap();
        let problems = match check(&path) {
            Ok(summary) => summary.problems,
            Err(error) => vec![error.to_string()],
        };
        assert!(problems.iter().all(|problem| problem.starts_with(path.to_str().unwrap())), "{problems:?}");
        let Ok(model) = Model::train(std::slice::from_ref(&path)) else {
            refusals += 1;
            continue;
        };
        assert!(cross_validate(&model, 0).iter().all(|score| score.predicted <= score.shapes));
        for source in &model.about.sources {
            let (rows, _) = model.predict(&model.target(&source.device), source.precision, &shapes).unwrap();
            assert!(rows.iter().all(|row| row.values_outside_ranges() == 0));
        }
    }
    assert!((50..280).contains(&refusals), "{refusals}");
}
