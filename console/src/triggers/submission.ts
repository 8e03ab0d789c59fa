import { useState } from "preact/hooks";

import { asApiError, type ApiError } from "../api/client";

const DEADLINE_MS = 30_000;

interface Submission {
  submit: () => Promise<void>;
  busy: boolean;
  /** Of the last attempt. */
  error: ApiError | undefined;
}

/** Sends a form, once at a time. */
export function useSubmission(send: (deadline: AbortSignal) => Promise<void>): Submission {
  const [state, setState] = useState<{ busy: boolean; error?: ApiError }>({ busy: false });

  async function submit(): Promise<void> {
    if (state.busy) return;
    setState({ busy: true });
    try {
      await send(AbortSignal.timeout(DEADLINE_MS));
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: asApiError(error) });
    }
  }
  return { submit, busy: state.busy, error: state.error };
}
