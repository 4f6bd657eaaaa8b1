// Archive jobs as the API has them.
import { path } from "../../core/api";
import { href } from "../../core/router";
import type { Maybe, Progress } from "../../core/types";

export const OPERATE = "sinter:OperateArchiveJobs";
export const DEFINE = "sinter:DefineArchiveJobs";
export const DELETES_WARNING =
  "A rollback can put the rows back, but cannot take back what triggers and CDC consumers did about the deletes.";

export const jobPath = (name: string): string => path`archive/jobs/${name}`;
export const jobHref = (name: string, ...rest: (string | number)[]): string =>
  href(["archive", "jobs", name, ...rest]);

export type Definition = Record<string, unknown>;
export type RowCount =
  `rows_${"read" | "copied" | "updated" | "identical" | "differing" | "deleted" | "restored" | "missing"}`;
type Counts = Partial<Record<RowCount, Maybe<number>>>;

export interface JobRecord extends Counts {
  id: number;
  kind: "run" | "rollback";
  execution: Maybe<number>;
  status: string;
  stopping: boolean;
  trigger: string;
  asked_by: Maybe<string>;
  revision: number;
  queued_at: string;
  started_at: Maybe<string>;
  finished_at: Maybe<string>;
  duration_ms: Maybe<number>;
  message: Maybe<string>;
  progress?: Maybe<Progress>;
  result?: Maybe<
    Counts & {
      execution: number;
      variables?: Record<string, string>;
      tables: (Counts & { table: string; target: string; differing_keys: string[] })[];
    }
  >;
}

export interface Job {
  name: string;
  project: string;
  description: Maybe<string>;
  status: string;
  approval: string;
  source: string;
  target: string;
  url_options: Maybe<string[]>;
  has_secret: boolean;
  deletes_source: boolean;
  timing: "immediate" | "scheduled" | "periodic";
  schedule: Maybe<string>;
  zone: string;
  next_run_at: Maybe<string>;
  revision: number;
  created_by: string;
  created_at: string;
  submitted_by: string;
  decided_by: Maybe<string>;
  allowed: string[];
  last_run: Maybe<JobRecord>;
}

export interface WholeJob extends Job {
  upcoming: string[];
  definition: Definition;
}

export const isBusy = (job: Job): boolean => job.last_run !== null && !job.last_run.finished_at;

/** Whether the server is about to start it, or has. */
export const isLively = (job: Job): boolean =>
  isBusy(job) || (job.next_run_at !== null && Date.parse(job.next_run_at) <= Date.now());
