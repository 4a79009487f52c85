use turnlog::{BoxError, Code, Settings};

use crate::support::*;

fn without_names(text: &str) -> Result<String, BoxError> {
    if text.contains("Eve") { Err("The scanner is down.".into()) } else { Ok(text.replace("Alice", "[name]")) }
}

#[tokio::test]
async fn a_function_replaces_text_until_the_setting_changes() {
    let log = new_log();
    let session = log.open("thread", settings()).await.unwrap();
    session.configure(Settings::default().system("Help Alice.")).secrets(without_names).await.unwrap();
    session.configure(Settings::default()).without_other_functions().await.unwrap();
    session.append(user("I am Alice.")).await.unwrap();
    assert_eq!(session.append(user("I am Eve.")).await.unwrap_err().code, Code::CallbackFailed);
    let other = log.open("thread", settings()).await.unwrap();
    assert_eq!(other.append(user("I am Alice.")).await.unwrap_err().code, Code::MissingSettings);
    let stored = log.export("thread").await.unwrap();
    assert!(stored.contains("Help [name].") && stored.contains("I am [name].") && !stored.contains("Eve"));

    session.configure(Settings::default().secrets(true)).await.unwrap();
    session.append(user(&format!("Alice has {}.", "4242".repeat(4)))).await.unwrap();
    assert!(log.export("thread").await.unwrap().contains("Alice has [redacted card-number]."));
}

#[tokio::test]
async fn an_import_takes_a_function() {
    let (log, list) = (new_log(), br#"{"model":"gpt-5","messages":[{"role":"user","content":"I am Alice."}]}"#);
    log.import(&list[..], "thread").secrets(without_names).await.unwrap();
    assert!(log.export("thread").await.unwrap().contains("I am [name]."));
}
