//! What `predict` and `tune` start from: a model, the tables to update, and further files.

use std::path::PathBuf;

use anyhow::Result;

use crate::{Corpus, Model};

/// Where it is read from. One of `model` and `tables` is needed.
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
                let tables = given.clone().unwrap_or_else(|| model.corpus.clone());
                model.corpus.files.push(path.clone());
                model.corpus.extend(given.unwrap_or_default());
                Self { model, tables }
            }
            None => {
                let tables = given.unwrap_or_default();
                Self { model: Model::train(tables.clone(), seed)?, tables }
            }
        };
        knowledge.model.corpus.extend(Corpus::from_paths(&sources.known)?);
        Ok(knowledge)
    }
}
