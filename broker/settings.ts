/** What a broker can be given beyond rabbitmq.conf. */
export interface BrokerSettings {
  /** For advanced.config: by Erlang application, each value an Erlang term. */
  readonly applications: Readonly<Record<string, Readonly<Record<string, string | number | undefined>>>>;
  /** For RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS. */
  readonly erlangFlags: string;
}

/** What the local broker and the container run with. docs/performance.md has the measurements. */
export const BEST_SETTINGS: BrokerSettings = {
  applications: {
    rabbit: { dead_letter_worker_consumer_prefetch: 1024 },
    ra: { low_priority_commands_flush_size: 256, wal_max_size_bytes: 128_000_000 },
  },
  erlangFlags: "+rg 0 +MHsbct 16384 +MHsmbcs 8192 +MHlmbcs 32768 +MBlmbcs 5120",
};

export function advancedConfig(applications: BrokerSettings["applications"]): string {
  const sections = Object.entries(applications).map(([application, settings]) => {
    const terms = Object.entries(settings).flatMap(([key, value]) => (value === undefined ? [] : `{${key}, ${value}}`));
    return `{${application}, [${terms.join(", ")}]}`;
  });
  return `[${sections.join(", ")}].\n`;
}
