import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { asApiError } from "../api/client";
import { signIn } from "../api/sign-in";
import { signOutReason } from "../api/token";
import { Button, Command, Field, Notice, Text } from "../ui";
import { Logo } from "./logo";
import { useTitle } from "./router";
import "./sign-in.css";

function TokenForm(): JSX.Element {
  const [pasted, setPasted] = useState("");
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string>();

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    setBusy(true);
    try {
      await signIn(pasted.trim());
    } catch (thrown) {
      const { status, message } = asApiError(thrown);
      setError(
        status === 401 ? "This server does not know that token, or it has expired." : message,
      );
      setBusy(false);
    }
  }

  return (
    <form class="stack" onSubmit={(event) => void submit(event)}>
      <Field label="Token" error={error} help="It is exchanged for a session, and is not kept.">
        <input
          type="password"
          required
          autocomplete="off"
          placeholder="kaon_…"
          value={pasted}
          onInput={(event) => setPasted(event.currentTarget.value)}
        />
      </Field>
      <Button type="submit" variant="primary" busy={busy}>
        Sign in
      </Button>
    </form>
  );
}

export function SignIn(): JSX.Element {
  useTitle("Sign in");
  return (
    <main class="lobby">
      <div class="sign-in stack">
        <Logo size={36} />
        <h1>Sign in to Kaon</h1>
        {signOutReason.value && (
          <Notice tone="warn">
            <Text>{signOutReason.value}</Text>
          </Notice>
        )}
        <p class="muted">This command opens the console signed in:</p>
        <Command>kaon console</Command>
        <p class="sign-in-or">or</p>
        <TokenForm />
      </div>
    </main>
  );
}
