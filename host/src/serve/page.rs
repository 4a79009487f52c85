//! The demo page, if it had been built when this binary was.

use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::http::{Method, Uri};
use axum::response::{Html, IntoResponse, Response};

use super::refusal::Refusal;

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/page.rs"));

/// The page carries the rest of its policy itself, for any host. This part counts only as a header.
const POLICY: &str = "frame-ancestors 'none'";

const NOT_BUILT: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Turnlog</title>
<body style="font: 1rem/1.5 system-ui; max-width: 36rem; margin: 4rem auto; padding: 0 1rem">
<h1>Turnlog is running</h1>
<p>The API is under <code>/v1/sessions</code>, and <a href="/openapi.json">/openapi.json</a> describes it.</p>
<p>This binary was built without the demo page. To build and serve the page, install Node 20 or later and run
<code>make run</code> in a checkout of Turnlog.</p>
"#;

pub async fn serve(method: Method, uri: Uri) -> Response {
    let path = if uri.path() == "/" { "/index.html" } else { uri.path() };
    match FILES.iter().find(|(name, _)| *name == path) {
        _ if !matches!(method, Method::GET | Method::HEAD) => Refusal::not_found().into_response(),
        Some((name, bytes)) => {
            ([(CONTENT_TYPE, media_type(name)), (CONTENT_SECURITY_POLICY, POLICY)], *bytes).into_response()
        }
        None if path == "/index.html" => Html(NOT_BUILT).into_response(),
        None => Refusal::not_found().into_response(),
    }
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next().unwrap_or_default() {
        "html" => "text/html; charset=utf-8",
        "js" | "mjs" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "json" | "map" => "application/json",
        "jsonl" | "txt" => "text/plain; charset=utf-8",
        "wasm" => "application/wasm",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "ico" => "image/x-icon",
        "woff2" => "font/woff2",
        _ => "application/octet-stream",
    }
}
