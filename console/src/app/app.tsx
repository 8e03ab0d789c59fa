import type { JSX } from "preact";
import { useEffect } from "preact/hooks";

import type { ServerInfo } from "../api/objects";
import { usePoll } from "../api/poll";
import { identity, server, type Identity } from "../api/session";
import { redeemingTicket } from "../api/sign-in";
import { token } from "../api/token";
import { startWatch } from "../api/watch";
import { Confirmation, Failed, Loading, Toasts } from "../ui";
import { Frame } from "./frame";
import { SignIn } from "./sign-in";

function SignedIn(): JSX.Element {
  const who = usePoll<Identity>("/v1/identity", 0, token.value);
  const about = usePoll<ServerInfo>("/v1/server", 0);

  useEffect(() => {
    identity.value = who.data;
    server.value = about.data;
  }, [who.data, about.data]);

  // Another token may see other namespaces.
  useEffect(() => who.data && startWatch(), [who.data?.name, who.data?.namespace]);

  if (who.data && about.data && identity.value && server.value) return <Frame />;
  const error = who.error ?? about.error;
  return (
    <main class="lobby">
      {error ? (
        <Failed title="Kaon cannot be reached" error={error} retry={() => location.reload()} />
      ) : (
        <Loading />
      )}
    </main>
  );
}

function Screen(): JSX.Element {
  if (redeemingTicket.value)
    return (
      <main class="lobby">
        <Loading label="Signing in" />
      </main>
    );
  return token.value ? <SignedIn /> : <SignIn />;
}

export function App(): JSX.Element {
  return (
    <>
      <Screen />
      <Confirmation />
      <Toasts />
    </>
  );
}
