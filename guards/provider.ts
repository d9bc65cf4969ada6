/** The shim in users' Pulumi state loads these two by name, as "pulumi-rabbitmq-delay/guards". */
export { after } from "./after";
export { before } from "./before";
