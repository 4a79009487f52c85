import { render } from "preact";
import { begin } from "./state/play.js";
import { report } from "./state/view.js";
import { Page } from "./ui/page.js";

render(<Page />, document.body.appendChild(document.createElement("div")));
begin().catch(report);
