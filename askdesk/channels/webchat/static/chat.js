// Starts Web Chat on a session that the server grants, and starts it again whenever the connection is lost for good.
(() => {
  "use strict";

  const { nonce } = document.currentScript;
  const config = JSON.parse(document.currentScript.dataset.config);
  const embedded = window.parent !== window;
  const main = document.getElementById("chat");
  const notice = document.getElementById("notice");
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const ONLINE = 2;
  const LOST = [3, 4]; // Direct Line's ExpiredToken and FailedToConnect.
  const RENEW_MS = 7 * 3600 * 1000; // The server takes a host site's word for eight hours.

  // A browser that blocks third-party storage throws on access. The chat then lasts until the page is closed.
  const kept = {};
  const recall = (key) => { try { return localStorage.getItem(`askdesk.${key}`) || ""; } catch { return kept[key] || ""; } };
  const keep = (key, value) => { try { localStorage.setItem(`askdesk.${key}`, value); } catch { kept[key] = value; } };

  let current = null;
  let failures = 0;
  let timer = 0;
  let afresh = false;

  function tellHost(type) {
    // Only the listed origins can frame the page, and these messages hold nothing secret.
    window.parent.postMessage({ askdesk: type }, "*");
  }

  function userToken() {
    if (!embedded || !new URLSearchParams(location.search).has("vouch")) return Promise.resolve("");
    return new Promise((resolve, reject) => {
      addEventListener("message", function heard({ source, origin, data }) {
        if (source !== window.parent || !config.origins.includes(origin) || data?.askdesk !== "token") return;
        removeEventListener("message", heard);
        data.failed ? reject(new Error("This site could not say who you are.")) : resolve(data.token);
      });
      tellHost("token?");
    });
  }

  async function startSession() {
    const wish = { browser: recall("browser"), afresh, user_token: await userToken() };
    const headers = { "Content-Type": "application/json" };
    const response = await fetch("chat/session", { method: "POST", headers, body: JSON.stringify(wish) })
      .catch(() => { throw new Error(`${config.name} cannot be reached.`); });
    if (!response.ok) throw new Error((await response.text()).slice(0, 200));
    const session = await response.json();
    keep("browser", session.browser);
    afresh = false;
    return session;
  }

  function retry(why) {
    notice.textContent = failures ? `${why} Trying again…` : "";
    clearTimeout(timer);
    timer = setTimeout(connect, failures ? Math.min(1000 * 2 ** failures, 20000) : 0);
    failures += 1;
  }

  async function connect() {
    clearTimeout(timer);
    let session;
    try {
      session = await startSession();
    } catch (error) {
      failures ||= 1;
      return retry(error.message);
    }
    // What was being typed, or could not be sent, goes back into the box.
    const draft = current ? current.unsent || current.store.getState().sendBoxValue : "";
    current?.watching.unsubscribe();
    current?.directLine.end();
    const { domain, token, resume } = session;
    const directLine = WebChat.createDirectLine({ domain, token, ...(resume && { conversationId: resume, watermark: "0" }) });
    const chat = (current = { session, directLine, unsent: "", streams: new Set(), element: document.createElement("div") });
    chat.store = WebChat.createStore({}, () => (next) => (action) => (observe(chat, action), next(action)));
    chat.watching = directLine.connectionStatus$.subscribe((status) => {
      if (status === ONLINE) [failures, notice.textContent] = [0, ""];
      if (LOST.includes(status)) retry("The connection was lost.");
    });
    main.replaceChildren(chat.element);
    render();
    if (draft) chat.store.dispatch({ type: "WEB_CHAT/SET_SEND_BOX", payload: { text: draft } });
    main.querySelector("textarea")?.focus();
    timer = setTimeout(connect, RENEW_MS);
  }

  // Web Chat cannot show a stream whose start it has missed, as after a reload. So the first that it sees is the start.
  function joinStream({ streams }, activity) {
    const id = activity.channelData.streamId ?? activity.id;
    if (streams.has(id)) return;
    streams.add(id);
    delete activity.channelData.streamId;
    if (activity.channelData.streamType === "final") delete activity.channelData.streamType;
    else activity.id = id;
  }

  function observe(chat, { type, payload }) {
    const activity = payload?.activity;
    if (type === "DIRECT_LINE/INCOMING_ACTIVITY" && activity.channelData?.streamType) joinStream(chat, activity);
    if (type === "DIRECT_LINE/INCOMING_ACTIVITY" && activity.channelData?.streamSequence) {
      // Web Chat takes the first chunks of all streams, which have no id yet, for one, and sorts new answers above old.
      activity.channelData["webchat:sequence-id"] = Date.parse(activity.timestamp);
    }
    if (type === "DIRECT_LINE/POST_ACTIVITY" && activity.type === "message") chat.unsent = activity.text || "";
    if (type === "DIRECT_LINE/POST_ACTIVITY_FULFILLED" && activity.type === "message") chat.unsent = "";
    if (type === "DIRECT_LINE/INCOMING_ACTIVITY" && (activity.text || activity.type === "message")) {
      // Web Chat does not show a stream's status line, so the style sheet writes it beside the typing indicator.
      const status = activity.channelData?.streamType === "informative" ? activity.text : "";
      main.style.setProperty("--status", JSON.stringify(status));
    }
  }

  function render() {
    if (!current) return;
    const { directLine, store, session, element } = current;
    const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
    const [page, surface, ink, subtle, line, accent, link, tint, font] =
      ["page", "surface", "ink", "subtle", "line", "accent", "link", "tint", "font"].map(colour);
    const border = `1px solid ${line}`;
    const styleOptions = {
      accent: link,
      backgroundColor: page,
      subtle,
      primaryFont: font,
      bubbleBackground: surface,
      bubbleTextColor: ink,
      bubbleBorderColor: line,
      bubbleBorderRadius: 14,
      bubbleMaxWidth: 700,
      bubbleMinWidth: 200,
      bubbleFromUserBackground: accent,
      bubbleFromUserTextColor: "#fff",
      bubbleFromUserBorderWidth: 0,
      bubbleFromUserBorderRadius: 14,
      emojiSet: {},
      enableUploadThumbnail: false,
      hideUploadButton: !session.member,
      markdownRespectCRLF: false,
      sendAttachmentOn: "send",
      sendBoxBackground: surface,
      sendBoxTextColor: ink,
      sendBoxPlaceholderColor: subtle,
      sendBoxButtonColor: subtle,
      sendBoxButtonShadeColorOnHover: tint,
      sendBoxButtonShadeColorOnActive: tint,
      sendBoxButtonKeyboardFocusIndicatorBorderColor: link,
      sendBoxBorderTop: border,
      sendBoxBorderBottom: border,
      sendBoxBorderLeft: border,
      sendBoxBorderRight: border,
      sendBoxHeight: 46,
      sendBoxTextWrap: true,
      suggestedActionLayout: "flow",
      suggestedActionHeight: 34,
      suggestedActionBorderRadius: 17,
      suggestedActionBorderWidth: 1,
      suggestedActionBorderColor: line,
      suggestedActionBackgroundColor: surface,
      suggestedActionBackgroundColorOnHover: tint,
      suggestedActionBackgroundColorOnActive: tint,
      suggestedActionTextColor: link,
      suggestedActionKeyboardFocusIndicatorBorderColor: link,
      suggestedActionKeyboardFocusIndicatorBorderRadius: 17,
      suggestedActionsVisualKeyboardIndicatorColor: "transparent",
      transcriptActivityVisualKeyboardIndicatorColor: subtle,
      transcriptVisualKeyboardIndicatorColor: link,
      transcriptOverlayButtonBackground: accent,
      typingAnimationDuration: 7000,
      typingAnimationBackgroundImage: "none",
      typingAnimationWidth: "auto",
    };
    const shades = { default: ink, subtle };
    const containers = { backgroundColor: surface, foregroundColors: { default: shades, accent: { default: link, subtle } } };
    const adaptiveCardsHostConfig = {
      fontFamily: font,
      spacing: { small: 4, default: 8, padding: 12 },
      table: { cellSpacing: 4 },
      containerStyles: { default: containers, emphasis: { ...containers, backgroundColor: tint } },
      actions: { actionsOrientation: "horizontal", actionAlignment: "left", buttonSpacing: 8 },
    };
    const options = { directLine, store, nonce, styleOptions, adaptiveCardsHostConfig };
    const user = { userID: session.userId, username: session.userName, locale: navigator.language };
    WebChat.renderWebChat({ ...options, ...user }, element);
  }

  document.getElementById("new").addEventListener("click", () => {
    const leave = () => {
      afresh = true;
      connect();
    };
    // The server is told too, so that the history and the files are deleted, and not just left behind.
    const activity = { type: "message", text: "/new", from: { id: current?.session.userId } };
    if (current && !failures) current.directLine.postActivity(activity).subscribe(leave, leave);
    else leave();
  });
  if (embedded) {
    const close = document.getElementById("close");
    close.hidden = false;
    close.addEventListener("click", () => tellHost("close"));
    addEventListener("keydown", ({ key, target }) => key === "Escape" && target.matches("textarea") && tellHost("close"));
    addEventListener("focus", () => document.activeElement === document.body && main.querySelector("textarea")?.focus());
  }
  dark.addEventListener("change", render);

  if (window.WebChat) connect();
  else notice.textContent = "Web Chat could not be loaded. With no access to Microsoft's CDN, install askdesk where npm is on the path.";
})();
