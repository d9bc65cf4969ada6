import type { Connection } from "../../broker/management";
import { isObject, type Properties } from "./schema";

/** The provider's configuration, with the official provider's environment variables behind it. */
export function connectionOf(config: Properties, env = process.env): Connection {
  const optional = (key: string, variable: string): string | undefined => {
    // The engine can't know yet that we take no secrets, so those in the configuration come wrapped.
    const given = config[key];
    const value = isObject(given) ? given.value : given;
    return typeof value === "string" || typeof value === "boolean" ? String(value) : env[variable];
  };
  const required = (key: string): string => {
    const variable = `RABBITMQ_${key.toUpperCase()}`;
    const value = optional(key, variable);
    if (!value)
      throw new Error(`rabbitmq:${key} is not set: run "pulumi config set rabbitmq:${key}", or set ${variable}`);
    return value;
  };
  return {
    endpoint: required("endpoint"),
    username: required("username"),
    password: required("password"),
    insecure: optional("insecure", "RABBITMQ_INSECURE") === "true",
    cacertFile: optional("cacertFile", "RABBITMQ_CACERT"),
    clientcertFile: optional("clientcertFile", "RABBITMQ_CLIENTCERT"),
    clientkeyFile: optional("clientkeyFile", "RABBITMQ_CLIENTKEY"),
    proxy: optional("proxy", "RABBITMQ_PROXY"),
  };
}
