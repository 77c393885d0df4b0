// Comes last, when every part has said which settings it follows.

import { followAddress } from "./address.js";

document.documentElement.classList.add("live");
followAddress();
