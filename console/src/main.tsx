import { render } from "preact";

// First, so that components' rules come after these.
import "uplot/dist/uPlot.min.css";
import "./styles/base.css";

import { signInFromAddress } from "./api/sign-in";
import { App } from "./app/app";

signInFromAddress();
render(<App />, document.getElementById("app") ?? document.body);
