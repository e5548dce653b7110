//! What `predict` and `tune` start from: a model, the tables to update, and further files.

use std::path::{Path, PathBuf};

use anyhow::Result;
use kernelseer_core::files::start_of;

use crate::formats::{Corpus, has_library_files};
use crate::model::Model;

/// Whether this file or folder is one of this library's own, its models included.
pub fn recognises(path: &Path) -> bool {
    has_library_files(path) || start_of(path).is_ok_and(|start| Model::matches(&start))
}

/// Where it is read from. With neither `model` nor `tables`, nothing is known but `known`.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// A trained model.
    pub model: Option<PathBuf>,
    /// Headers to look up and update in place of the model's. Without a model, one is trained on them.
    pub tables: Option<PathBuf>,
    /// Further tuner files or headers.
    pub known: Vec<PathBuf>,
}

pub(crate) struct Knowledge {
    /// Its corpus has all that was read.
    pub model: Model,
    /// The headers to look up and update.
    pub tables: Corpus,
}

impl Knowledge {
    /// `seed` is for training, where there is no model.
    pub fn load(sources: &Sources, seed: u64) -> Result<Self> {
        let given = sources.tables.as_deref().map(Corpus::tables_to_update).transpose()?;
        let mut knowledge = match &sources.model {
            Some(path) => {
                let mut model = Model::read(path)?;
                let tables = given.as_ref().unwrap_or(&model.corpus).headers();
                model.corpus.files.push(path.clone());
                model.corpus.extend(given.unwrap_or_default());
                Self { model, tables }
            }
            None => match given {
                Some(given) => Self { tables: given.headers(), model: Model::train(given, seed)? },
                None => Self { tables: Corpus::default(), model: Model::blank() },
            },
        };
        knowledge.model.corpus.extend(Corpus::from_paths(&sources.known)?);
        Ok(knowledge)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{arm, table_of};
    use crate::train::train;

    #[test]
    fn named_headers_are_updated_in_place_of_the_models_and_all_are_learnt_from() {
        let folder = tempfile::tempdir().unwrap();
        let header = |name: &str| {
            let path = folder.path().join(format!("{name}_32.hpp"));
            std::fs::write(&path, table_of(&[(arm(name), [32, 1])]).text()).unwrap();
            path
        };
        let model = folder.path().join("model");
        train(&[header("Trained")], &model, 0).unwrap();
        assert!(recognises(&model) && recognises(folder.path()));

        let mut sources = Sources { model: Some(model), tables: None, known: vec![header("Known")] };
        let to_update = |sources: &Sources| Knowledge::load(sources, 0).unwrap().tables.tables[0].text();
        assert!(to_update(&sources).contains("Trained"));
        sources.tables = Some(header("Named"));
        assert!(to_update(&sources).contains("Named"));

        let model = Knowledge::load(&sources, 0).unwrap().model;
        assert_eq!([model.about().unwrap().devices, model.corpus.files.len()], [3, 3]);
    }
}
