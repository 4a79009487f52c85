// Where our table differs from gitleaks' rules, and why.

/** Rules that are not taken, by their ids. So are all that hold only for files of certain names. */
export const leftOut = [
  // These know no key by its form: any value after a word such as "key", or in a header, would do.
  /^generic-api-key$|^curl-auth-/,
  // These name an account, and are made to be seen.
  /-(client|access|api)-id$|-pub(lic)?(-api)?-key$/,
  // It begins with digits alone, so no search could pass over the rest of a text.
  /^facebook-access-token$/,
  // A token that has been encoded once more is out of reach for all other rules too.
  /^jwt-base64$/,
];

const assigned = (name, value) => String.raw`(?i:${name})(?:=|>|:{1,3}=|\|\||:|=>|\?=|,)[\x60'"\s=]{0,5}(${value})\b`;

// A lazy repeat ends at the first place where the next step fits, and is not tried again.
const KEY_HEADER = String.raw`-----BEGIN[ A-Z0-9]{0,40}PRIVATE KEY(?: BLOCK)?-----[\s\S]{0,256}?`;
const WHOLE_KEY = String.raw`${KEY_HEADER}[A-Za-z0-9+/]{20}[\s\S]*?------?END[ A-Z0-9]{0,60}-----`;
const START_OF_KEY = String.raw`${KEY_HEADER}[A-Za-z0-9+/]{40}[A-Za-z0-9+/=\r\n\\]*`;

/** What stands between a service's name and its key. It is gitleaks', and takes escaped quotes and Markdown too. */
export const assignment = String.raw`[ \t\w.-]{0,20}[\s'"\\*\x60]{0,3}[=>:|?,]{1,4}[\s'"\\*\x60=]{0,5}`;

/** Rules of our own. One with the id of a rule of gitleaks takes its place. */
export const own = {
  // gitleaks reports the start of this key, and all of it must go.
  "aws-amazon-bedrock-api-key-short-lived": String.raw`bedrock-api-key-YmVkcm9jay5hbWF6b25hd3MuY29t[\w+/=]*`,
  // Without the forms that a commit's hash, a field of `s` and a stretch of base64 have too.
  "sourcegraph-access-token": String.raw`\bsgp_(?:(?:[a-fA-F0-9]{16}|local)_)?[a-fA-F0-9]{40}\b`,
  "vault-service-token": String.raw`\bhvs\.[\w-]{90,120}\b`,
  "square-access-token": String.raw`\b(?:EAAA[\w-]{60}|sq0atp-[\w-]{22,60})\b`,
  // Code that only names a key's first line is left alone, and a key whose end was cut off is not.
  "private-key": `${WHOLE_KEY}|${START_OF_KEY}`,
  // It must begin as an object's first key does, since many words begin with "ey".
  jwt: String.raw`\beyJ[A-Za-z0-9]{16,}\.ey[\w/-]{17,}\.[\w/-]*={0,2}`,
  // gitleaks finds this one only by its generic rule.
  "aws-secret-access-key": assigned("secret[_ -]?access[_ -]?key|aws[_ -]?secret", "[A-Za-z0-9+/]{40}"),
  // Keys for models are the likeliest in a conversation. They come in more kinds and lengths than gitleaks lists.
  "anthropic-api-key": String.raw`\bsk-ant-[a-z]{3,5}\d\d-[\w-]{32,400}`,
  "anthropic-admin-api-key": undefined,
  "openai-api-key": String.raw`\bsk-(?:(?:proj|svcacct|admin)-[\w-]{40,400}|[A-Za-z0-9]{48}\b)`,
  "openrouter-api-key": String.raw`\bsk-or-v1-[a-f0-9]{64}\b`,
  "groq-api-key": String.raw`\bgsk_[A-Za-z0-9]{52}\b`,
  "xai-api-key": String.raw`\bxai-[A-Za-z0-9]{80}\b`,
};

/** Enough to pass over a placeholder such as a row of x. gitleaks' higher bars also pass over some real keys. */
export const ENTROPY_BITS_MAX = 3;
