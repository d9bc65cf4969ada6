/**
 * Hosts hand out URLs with the login in them. It goes before the URL is parsed:
 * a "/" or "#" in a password would make its start pass for the host, and be shown.
 */
export function withoutLogin(url: string): string {
  return url.trim().replace(/^([a-z]+:\/\/)?.*@/is, "$1");
}

/** The management API's address from what people paste, such as the browser's "https://host/prefix/#/queues". */
export function managementBase(endpoint: string): string {
  return withoutLogin(endpoint)
    .replace(/[?#].*/s, "")
    .replace(/(?<!\/)\/+$/, "");
}
