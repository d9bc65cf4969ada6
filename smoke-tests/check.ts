export const DEFAULT_MAX_WAIT = "1m";
export const DEFAULT_TOLERANCE = "5s";

/** "measured" was timed with a probe. "checked" was inspected, and never timed. */
export type Status = "measured" | "checked" | "warning" | "failed";

export interface Check {
  readonly name: string;
  readonly status: Status;
  readonly expectedMs?: number;
  readonly measuredMs?: number;
  /** What was found and, for a failure, the fix. */
  readonly detail?: string;
  readonly vhost: string;
}

export interface Report {
  readonly ok: boolean;
  readonly checks: readonly Check[];
}

export type Finding = Pick<Check, "status" | "expectedMs" | "measuredMs" | "detail">;

export const failed = (detail: string): Finding => ({ status: "failed", detail });
export const warning = (detail: string): Finding => ({ status: "warning", detail });
