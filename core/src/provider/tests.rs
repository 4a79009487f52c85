use std::path::{Path, PathBuf};

use crate::model::dialect::Dialect;

/// The Rust files under `path`, without tests.
fn sources(path: &Path) -> Vec<PathBuf> {
    if path.file_stem().is_some_and(|stem| stem == "tests") {
        Vec::new()
    } else if path.is_dir() {
        path.read_dir().unwrap().flat_map(|entry| sources(&entry.unwrap().path())).collect()
    } else {
        path.extension().is_some_and(|extension| extension == "rs").then(|| path.to_owned()).into_iter().collect()
    }
}

/// The files that hold one of `words` and lie under none of the `allowed` paths.
fn strays(words: &[&str], allowed: &[&str]) -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = sources(&root);
    files.retain(|file| {
        let text = std::fs::read_to_string(file).unwrap();
        let mut code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        code.any(|line| words.iter().any(|word| line.contains(word)))
    });
    assert!(!files.is_empty(), "no file holds {words:?}");
    files.retain(|file| !allowed.iter().any(|path| file.starts_with(root.join(path))));
    files
}

#[test]
fn only_its_folder_the_table_and_importers_name_a_dialect() {
    for dialect in Dialect::ALL {
        let folder = format!("provider/{}", dialect.as_str().replace('-', "_"));
        // Chat Completions has to tell the AI SDK's results from its own.
        let allowed = [&folder, "provider/mod.rs", "provider/openai_chat/codec.rs", "transfer/formats"];
        assert_eq!(strays(&[&format!("Dialect::{dialect:?}")], &allowed), [] as [PathBuf; 0], "{dialect:?}");
    }
}

#[test]
fn only_the_provider_layer_knows_a_family_of_models() {
    assert_eq!(strays(&["Family::", ".family"], &["provider"]), [] as [PathBuf; 0]);
}
