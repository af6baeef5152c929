// What the page knows after sign-in: the responses of api/choices and api/status. A worker has no `user`.
export const session = { choices: null, user: null, status: null, pollStatus: null };

export const isServer = () => session.choices.mode === "server";
export const canDecide = () => !isServer() || session.user.role === "review";
